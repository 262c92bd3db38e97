/* synthetic_node FIRST COUNT COMMAND...
 *
 * Starts COUNT ranks, numbered from FIRST, as a launcher does on one node. Once each has printed a
 * byte, it prints an empty line. When its standard input ends, so does the ranks', and it prints what
 * the node's sealer used. */
#include "common.h"
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Only a hang reaches it. The ranks' input ends with this process, so they end too. */
enum { TIMEOUT_SECONDS = 120 };

static char **command;

static pid_t start_rank(long rank, int input, int output) {
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0) {
        char number[24];
        snprintf(number, sizeof number, "%ld", rank);
        REQUIRE(setenv("PMI_RANK", number, 1) == 0);
        REQUIRE(dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0);
        execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    return pid;
}

/* Returns once the ranks have done their work. Closing the result ends them. */
static int start_ranks(long first, long count, pid_t *pids) {
    int gate[2], done[2];
    REQUIRE(pipe2(gate, O_CLOEXEC) == 0 && pipe2(done, O_CLOEXEC) == 0);
    for (long n = 0; n < count; n++)
        pids[n] = start_rank(first + n, gate[0], done[1]);
    REQUIRE(close(gate[0]) == 0 && close(done[1]) == 0);
    char byte;
    for (long n = 0; n < count; n++)
        REQUIRE(read(done[0], &byte, 1) == 1);
    return gate[1];
}

static void end_ranks(int gate, long count, const pid_t *pids) {
    REQUIRE(close(gate) == 0);
    int status;
    for (long n = 0; n < count; n++)
        REQUIRE(waitpid(pids[n], &status, 0) == pids[n] && status == 0);
}

static long to_ns(struct timeval time) { return time.tv_sec * 1000000000L + time.tv_usec * 1000; }

int main(int argc, char **argv) {
    REQUIRE(argc >= 4);
    long first = atol(argv[1]), count = atol(argv[2]);
    command = argv + 3;
    pid_t *pids = calloc(count, sizeof *pids);
    REQUIRE(count >= 2 && pids && setenv("MPI_LOCALNRANKS", argv[2], 1) == 0);
    /* The first rank starts the sealer. It also ends first, which leaves the sealer to this process. */
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    alarm(TIMEOUT_SECONDS);
    int first_gate = start_ranks(first, 1, pids);
    int gate = start_ranks(first + 1, count - 1, pids + 1);

    alarm(0);
    char byte;
    REQUIRE(write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 0);

    alarm(TIMEOUT_SECONDS);
    long began = clock_ns(CLOCK_MONOTONIC);
    end_ranks(first_gate, 1, pids);
    end_ranks(gate, count - 1, pids + 1);
    int status;
    struct rusage sealer;
    REQUIRE(wait4(-1, &status, 0, &sealer) > 0 && status == 0);
    long wall_ns = clock_ns(CLOCK_MONOTONIC) - began;
    REQUIRE(wait(NULL) == -1);
    printf("{\"wall_ns\": %ld, \"cpu_ns\": %ld, \"peak_kib\": %ld}\n", wall_ns,
           to_ns(sealer.ru_utime) + to_ns(sealer.ru_stime), sealer.ru_maxrss);
}
