// Confines itself with seccomp, so that a system call it does not make itself kills it.
#include "check.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#define IS(name) (strcmp(argv[1], name) == 0)
#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define ANSWER(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define WHEN(value, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1), ANSWER(action)
#define PROGRAM(rules) (&(struct sock_fprog){sizeof rules / sizeof *rules, rules})

static struct sock_filter only_io[] = {
    LOAD(0), WHEN(SYS_write, ALLOW), WHEN(SYS_openat, ALLOW), WHEN(SYS_close, ALLOW),
    WHEN(SYS_sendfile, ALLOW), WHEN(SYS_exit_group, ALLOW), ANSWER(KILL_PROCESS),
};

// The recorder probes memory by rt_sigprocmask with a first argument of -1.
static struct sock_filter by_argument[] = {
    LOAD(0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 3),
    LOAD(16), WHEN(-1, KILL_PROCESS), ANSWER(ALLOW),
};

static void forbid(const int *calls, int in_all_threads) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    CHECK(seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, in_all_threads) == 0);
    for (; *calls; calls++) CHECK(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, *calls, 0) == 0);
    CHECK(seccomp_load(filter) == 0);
}

static int fifo;
static atomic_int reader;

// Its call starts before the filter and ends after it.
static void *blocked(void *unused) {
    reader = 1;
    int fd = open("fifo", O_RDONLY);
    CHECK(fd >= 0);
    return append("after", 1000), unused;
}

static void run_self(char *self) {
    char *arguments[] = {self, "child", NULL};
    pid_t child = fork();
    if (child == 0) append("after", 1), execl(self, self, "child", NULL), _exit(1);
    reap(child);
    CHECK(posix_spawn(&child, self, NULL, NULL, arguments, environ) == 0);
    reap(child);
    CHECK(system("printf x >> after") == 0);
}

int main(int argc, char **argv) {
    static const int recorders[] = {SYS_mremap, SYS_madvise, SYS_READLINK, SYS_lseek, 0};
    if (IS("child")) return append("after", 1), 0;
    append("before", 10);
    int fd = create("after");
    // A copy from before the filter, as a shell keeps.
    char *saved[4096] = {NULL};
    for (int i = 0; environ[i] && i < 4095; i++) saved[i] = strdup(environ[i]);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);

    if (IS("strict")) {
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        put(fd, 1000);
        syscall(SYS_exit, 0);
    }
    if (IS("prctl")) CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(only_io)) == 0);
    if (IS("syscall")) CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, PROGRAM(only_io)) == 0);
    if (IS("syscall_prctl")) CHECK(syscall(SYS_prctl, PR_SET_SECCOMP, 2, PROGRAM(only_io)) == 0);
    if (IS("argument")) CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(by_argument)) == 0);
    if (IS("library") || IS("lenient")) {
        forbid(IS("library") ? recorders : (int[]){SYS_ptrace, SYS_mount, SYS_socket, 0}, 0);
        run_self(argv[0]);
        pid_t child = vfork();
        if (child == 0) execve(argv[0], (char *[]){argv[0], "child", NULL}, saved), _exit(1);
        reap(child);
    }
    if (IS("no_timers")) {
        forbid((int[]){SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_getsockname, 0}, 0);
        for (volatile int turn = 0; turn < 30000000; turn++) {}
        put(fd, 10);
        return execv(argv[2], argv + 2);
    }
    if (IS("threads")) {
        pthread_t thread;
        CHECK(mkfifo("fifo", 0600) == 0 && pthread_create(&thread, NULL, blocked, NULL) == 0);
        while (!reader) usleep(1000);
        usleep(50000);
        forbid((int[]){SYS_fstat, SYS_lseek, SYS_mremap, SYS_getcwd, 0}, 1);
        CHECK((fifo = open("fifo", O_WRONLY)) >= 0 && pthread_join(thread, NULL) == 0);
    }
    if (IS("vfork")) {
        pid_t child = vfork();
        if (child == 0) {
            CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(only_io)) == 0);
            append("after", 1);
            _exit(0);
        }
        reap(child);
    }
    append("after", 1000);
    CHECK(syscall(SYS_sendfile, -1, -1, &(off_t){0}, 1) == -1);
    return 0;
}
