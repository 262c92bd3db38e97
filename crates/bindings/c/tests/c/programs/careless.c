// careless LOG HOW: with a session open, does what a program may do when it knows of no other thread or file.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wakeline.h>

static void *work(void *unused) {
    usleep(300000);
    wakeline_end(wakeline_begin("late"));
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 3 || wakeline_session_open(argv[1])) return 1;
    if (strcmp(argv[2], "pthread_exit") == 0) {
        pthread_t thread;
        printf("buffered");
        pthread_create(&thread, NULL, work, NULL);
        pthread_exit(NULL);
    }
    closefrom(3);
    for (int fd = 3; fd < 20; fd++)
        if (open("mine", O_RDWR | O_CREAT | O_APPEND, 0600) != fd) return 2;
    work(NULL);
    if (wakeline_session_close()) return 3;
    for (int fd = 3; fd < 20; fd++)
        if (lseek(fd, 0, SEEK_END) != 0) return 4;
    printf("buffered");
}
