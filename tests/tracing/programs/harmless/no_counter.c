// Forbids itself the cycle counter, and writes before and after, with a pause between all writes.
#include "check.h"
#include <sys/prctl.h>

static int by_syscall;

static void write_and_pause(int expected_mode) {
    int mode;
    append("file", 1);
    CHECK(prctl(PR_GET_TSC, &mode) == 0 && mode == expected_mode);
    usleep(20000);
}

static void *inherit(void *unused) { return write_and_pause(PR_TSC_SIGSEGV), unused; }

static void in_thread(void *(*work)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *forbid(void *unused) {
    int mode = PR_TSC_SIGSEGV;
    CHECK((by_syscall ? syscall(SYS_prctl, PR_SET_TSC, mode) : prctl(PR_SET_TSC, mode)) == 0);
    inherit(NULL);
    in_thread(inherit);
    pid_t child = fork();
    if (child == 0) inherit(NULL), _exit(0);
    reap(child);
    if ((child = fork()) == 0) {
        // The dynamic loader itself reads the counter.
        CHECK(prctl(PR_SET_TSC, PR_TSC_ENABLE) == 0);
        execl("/proc/self/exe", "again", NULL);
    }
    reap(child);
    return unused;
}

int main(int argc, char **argv) {
    write_and_pause(PR_TSC_ENABLE);
    if (argc == 1) return 0;
    by_syscall = strcmp(argv[1], "syscall") == 0;
    in_thread(forbid);
    write_and_pause(PR_TSC_ENABLE);
    return 0;
}
