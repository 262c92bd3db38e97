/* Two processes each hold one file's lock through all their work. In the twin each has its own. */
#include "common.h"
#include <sys/file.h>
#include <sys/wait.h>

int main(int argc, char **argv) {
    long work_us = 200000 * scale_of(argc, argv);
    int first = create("results.lock");
    CHECK(flock(first, LOCK_EX) == 0);

    double began = now();
    if (fork() == 0) {
        usleep(work_us);
        _exit(flock(first, LOCK_UN));
    }
    int second = create(has_fault(argv) ? "results.lock" : "other.lock");
    CHECK(flock(second, LOCK_EX) == 0); // @fault
    usleep(work_us);
    wait(NULL);
    return finish(began);
}
