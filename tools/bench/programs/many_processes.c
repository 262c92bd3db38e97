/* many_processes COUNT PROGRAM: forks, runs PROGRAM and waits for it, COUNT times. */
#include "common.h"
#include <sys/wait.h>

int main(int argc, char **argv) {
    REQUIRE(argc == 3);
    long began = clock_ns(CLOCK_MONOTONIC);
    for (long left = atol(argv[1]); left > 0; left--) {
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0)
            REQUIRE(execv(argv[2], argv + 2) == 0);
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    printf("{\"wall_ns\": %ld}\n", clock_ns(CLOCK_MONOTONIC) - began);
}
