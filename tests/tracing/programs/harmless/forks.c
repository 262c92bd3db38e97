// Each way of making a process, at awkward moments.
#include "check.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static atomic_int done;
static volatile sig_atomic_t forks, is_child;

static void *record(void *unused) {
    for (int rounds = 0; !done; rounds++) rounds < 3000 ? append("threads", 10) : (void)usleep(1000);
    return unused;
}

static int child_work(void *unused) { return append("children", 3), 0; }

static pid_t raw_fork(void) { return fork_by(unseen); }

static void among_threads(void) {
    pthread_t threads[3];
    char *stack = guarded_stack(65536) + 65536;
    for (int i = 0; i < 3; i++) CHECK(pthread_create(&threads[i], NULL, record, NULL) == 0);
    append("parent", 1);
    for (int i = 0; i < 120; i++) {
        pid_t child = i % 6 == 0   ? fork()
                      : i % 6 == 1 ? _Fork()
                      : i % 6 == 2 ? raw_fork()
                      : i % 6 == 3 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)
                      : i % 6 == 4 ? clone(child_work, stack, SIGCHLD, NULL)
                                   : clone(child_work, stack, CLONE_VM | CLONE_VFORK, NULL);
        if (child == 0) _exit(child_work(NULL));
        append("parent", 1);
        reap(child);
    }
    done = 1;
    for (int i = 0; i < 3; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

// The child returns into the call that the signal interrupted.
static void fork_now(int unused) {
    int saved = errno;
    pid_t child = _Fork();
    if (child == 0) is_child = 1;
    else reap(child), forks++;
    if (child != 0 && forks < 200) setitimer(ITIMER_REAL, &(struct itimerval){{0}, {0, 100}}, NULL);
    errno = saved;
}

static void in_handler(void) {
    int sink = open("/dev/null", O_WRONLY), writes = 0;
    on_signal(SIGALRM, fork_now, 0);
    raise(SIGALRM);
    while (forks < 200 && !is_child) put(sink, 1), writes++;
    if (is_child) _exit(child_work(NULL));
    printf("%d %d\n", getpid(), writes);
}

static void vforks(void) {
    int kept = create("kept"), redirected = create("redirected");
    for (int i = 0; i < 20; i++) {
        pid_t child = vfork();
        if (child == 0) {
            CHECK(dup2(redirected, 1) == 1 && dup2(redirected, kept) == kept);
            CHECK(close(redirected) == 0);
            put(kept, 1);
            execl("/no/such/program", "none", NULL);
            execle("/bin/sh", "sh", "-c", "printf x", NULL, (char *[]){NULL});
            _exit(1);
        }
        put(kept, 1);
        reap(child);
    }
}

// Starts again under a kernel that refuses to wipe pages, and that the recorder is not told of.
static void again_without_wiping(char *self) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_WIPEONFORK, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result = unseen(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter);
    CHECK(result == 0 && madvise(NULL, 0, MADV_WIPEONFORK) == -1);
    CHECK(execl(self, self, "threads", NULL) == 0);
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "unwiped") == 0) again_without_wiping(argv[0]);
    if (strcmp(argv[1], "threads") == 0) among_threads();
    if (strcmp(argv[1], "handler") == 0) in_handler();
    if (strcmp(argv[1], "vfork") == 0) vforks();
    return 0;
}
