/* usage RESULT COMMAND...: runs a command, and writes to RESULT what it and its descendants used.
 *
 * A child's peak memory starts from its parent's, so the parent has to be as small as this. */
#include "common.h"
#include <sys/resource.h>
#include <sys/wait.h>

static long to_ns(struct timeval time) { return time.tv_sec * 1000000000L + time.tv_usec * 1000; }

int main(int argc, char **argv) {
    REQUIRE(argc >= 3);
    long began = clock_ns(CLOCK_MONOTONIC);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    struct rusage usage;
    REQUIRE(wait4(child, &status, 0, &usage) == child);
    long wall_ns = clock_ns(CLOCK_MONOTONIC) - began;

    FILE *result = fopen(argv[1], "w");
    REQUIRE(result);
    fprintf(result, "{\"wall_ns\": %ld, \"cpu_ns\": %ld, \"peak_kib\": %ld}\n", wall_ns,
            to_ns(usage.ru_utime) + to_ns(usage.ru_stime), usage.ru_maxrss);
    REQUIRE(fclose(result) == 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
