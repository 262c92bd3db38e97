/* An open hangs, as it does while a file server recovers. Here a lease on the file holds it up, and
 * the twin has none. */
#include "common.h"
#include <signal.h>
#include <sys/wait.h>

int main(int argc, char **argv) {
    long stall_us = 1200000 * scale_of(argc, argv);
    int leased = create("input.bin");
    signal(SIGIO, SIG_IGN);
    if (has_fault(argv)) {
        CHECK(fcntl(leased, F_SETLEASE, F_WRLCK) == 0);
        if (fork() == 0) {
            usleep(stall_us);
            _exit(fcntl(leased, F_SETLEASE, F_UNLCK));
        }
    }

    double began = now();
    int fd = open("input.bin", O_RDONLY); // @fault
    CHECK(fd >= 0 && close(fd) == 0);
    wait(NULL);
    return finish(began);
}
