// Moves bytes through one thing of each kind. argv[1] is a file to make in /dev/shm.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static void put(int fd) {
    if (write(fd, "12345678", 8) != 8) exit(1);
}

static void get(int fd) {
    char byte;
    if (read(fd, &byte, 1) != 1) exit(2);
}

int main(int count, char **arguments) {
    int ends[2];
    if (pipe(ends)) return 3;
    put(ends[1]), get(ends[0]);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) return 4;
    put(ends[1]), get(ends[0]);
    put(eventfd(0, 0));
    mkfifo("fifo", 0600);
    put(open("fifo", O_RDWR));

    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (grantpt(terminal) || unlockpt(terminal)) return 5;
    put(open(ptsname(terminal), O_RDWR | O_NOCTTY)), get(terminal);

    get(open("/proc/version", O_RDONLY));
    fgetc(fopen("/proc/uptime", "r"));
    get(open("/sys/devices/system/cpu/online", O_RDONLY));

    put(creat(arguments[1], 0600));
    put(creat("a.dat", 0600));
    put(creat("b.log", 0600));
    return 0;
}
