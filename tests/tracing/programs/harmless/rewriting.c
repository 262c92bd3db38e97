// rewriting WHAT PLUGIN: things that rewritten system call sites must not disturb. The plugin is this file too.
#include "check.h"
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#define IS(word) (!strcmp(argv[1], word))

void put_inline(int fd) { CHECK(inline_call(SYS_write, fd, (long)"x", 1) == 1); }

#ifdef __x86_64__
// The instruction changes only rax, rcx and r11.
static void registers(int fd) {
    long before[4] = {1, 2, 3, 4}, after[4] = {0}, below = 0, number = SYS_write;
    long file = fd, text = (long)"x", bytes = 1;
    char carry, overflow;
    if (!__builtin_cpu_supports("avx")) return put_inline(fd);
    errno = EDOM;
    register long r8 __asm__("r8") = 8, r9 __asm__("r9") = 9, r10 __asm__("r10") = 10;
    __asm__ volatile("vmovdqu %[before], %%ymm3; movq $77, -128(%%rsp)\n"
                     "mov $0x80, %%cl; add %%cl, %%cl; mov $1, %%eax; syscall\n"
                     "setc %[carry]; seto %[overflow]; mov -128(%%rsp), %[below]; vmovdqu %%ymm3, %[after]"
                     : "+a"(number), "+D"(file), "+S"(text), "+d"(bytes), "+r"(r8), "+r"(r9), "+r"(r10), [after] "=m"(after),
                       [carry] "=m"(carry), [overflow] "=m"(overflow), [below] "=&r"(below)
                     : [before] "m"(before)
                     : "rcx", "r11", "xmm3", "memory");
    CHECK(number == 1 && file == fd && bytes == 1 && r8 == 8 && r9 == 9 && r10 == 10);
    CHECK(carry && overflow && below == 77 && !memcmp(before, after, sizeof after));
    CHECK(inline_call(SYS_write, 999, text, 1) == -EBADF && errno == EDOM);
}
#else
// The instruction changes only x0. The others are loaded from `before`, and the link register holds the address.
static void registers(int fd) {
    long before[32 + 2 * 32], after[sizeof before / 8];
    for (int at = 0; at < sizeof before / 8; at++) before[at] = 1000 + at;
    before[0] = fd, before[1] = (long)"x", before[2] = 1, before[8] = SYS_write, before[19] = 0xa0000000;
    memcpy(after, before, sizeof after);
    errno = EDOM;
#define EACH(action) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19\n" \
    action " x\\n, [x30, 8 * \\n]\n.endr\n.irp n, 0, 1, 7, 16, 17, 31\n" action " q\\n, [x30, 256 + 16 * \\n]\n.endr\n"
    __asm__ volatile("mov x30, %0\n" EACH("ldr") "msr nzcv, x19; mov x8, 64; svc 0; mrs x19, nzcv\n" EACH("str") : : "r"(after)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                       "x16", "x17", "x18", "x19", "x30", "v0", "v1", "v7", "v16", "v17", "v31", "cc", "memory");
    CHECK(after[0] == 1 && !memcmp(before + 1, after + 1, sizeof after - 8));
    CHECK(inline_call(SYS_write, 999, "x", 1) == -EBADF && errno == EDOM);
    // Here the jump has to cover the instruction.
    CHECK(CALL_BY("mov x8, 64; yield; svc 0", SYS_write, fd, "x", 1, 0, 0) == 1);
}
#endif

static atomic_int cleaned, started, finished;
static void clean(int *) { cleaned++; }

// The variable's cleanup runs only if the unwinder gets through to it.
static void *read_for_ever(void *function) {
    __attribute__((cleanup(clean))) int zeros = 0;
    char byte;
    for (started++;;) ((ssize_t (*)(int, void *, size_t))function)(zeros, &byte, 1);
}

static void cancel(void) {
    void *functions[] = {read, dlsym(dlopen("libc.so.6", RTLD_NOW), "read")};
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (int round = 0; round < 200; round++) {
        pthread_t thread;
        // The last rounds block.
        if (round == 0 || round == 190) CHECK(dup2(round ? ends[0] : open("/dev/zero", O_RDONLY), 0) == 0);
        CHECK(pthread_create(&thread, NULL, read_for_ever, functions[round % 2]) == 0);
        while (started <= round) usleep(50);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0 && cleaned == round + 1);
    }
}

// The children change their descriptors in this process's memory.
static void spawn(int fd) {
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    typeof(posix_spawn) *ways[] = {posix_spawn, dlsym(libc, "posix_spawn")};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, fd, "empty", O_WRONLY | O_CREAT, 0600);
    for (int way = 0; way < 2; way++) {
        pid_t child;
        CHECK(ways[way](&child, "/bin/true", &actions, NULL, (char *[]){"true", NULL}, environ) == 0);
        reap(child), put(fd, 1), put_inline(fd);
    }
}

static void *put_until_finished(void *) {
    for (int fd = create("busy"); !finished; usleep(100)) put_inline(fd);
    return NULL;
}

static void reload(const char *path, int fd) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, put_until_finished, NULL) == 0);
    void *kept = NULL;
    for (int round = 0; round < 100; round++) {
        void *plugin = dlopen(path, RTLD_NOW);
        // An unload has every object looked at again.
        if (round % 10 == 0) kept = kept ? (dlclose(kept), NULL) : dlopen("libm.so.6", RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "put_inline"))(fd);
        CHECK(dlclose(plugin) == 0);
    }
    finished = 1;
    pthread_join(thread, NULL);
}

static int ticked;
static void tick(int) { put_inline(ticked); }

static int without_storage(void *fd) {
    long result = inline_call(SYS_write, (long)fd, (long)"x", 1);
    finished = result == 1 ? 1 : -1;
    return 0;
}

int main(int, char **argv) {
    int fd = create("data");
    if (IS("registers")) registers(fd), registers(fd);
    if (IS("cancel")) cancel(), put(fd, 1);
    if (IS("spawn")) spawn(fd);
    if (IS("reload")) reload(argv[2], fd);
    if (IS("signals")) {
        ticked = create("ticked"), on_signal(SIGALRM, tick, 0), tick_every(200);
        for (int round = 0; round < 10000; round++) put(fd, 1), put_inline(fd);
        tick_every(0);
    }
    if (IS("own_thread")) {
        int flags = CLONE_VM | CLONE_FILES | CLONE_SETTLS | SIGCHLD;
        reap(clone(without_storage, guarded_stack(4096) + 4096, flags, (void *)(long)fd, NULL, NULL, NULL));
        CHECK(finished == 1);
    }
    if (IS("plain")) put_inline(fd), finished = 1; // @plain
    // These two run the rest of the arguments where code cannot be made.
    if (IS("no_new_code") && prctl(65, 1, 0, 0, 0) != 0) return 77;
    if (IS("killed_for_code")) {
        struct sock_filter code[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 32), BPF_JUMP(BPF_JMP | BPF_JSET, PROT_EXEC, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){6, code}));
    }
    if (strstr(argv[1], "code")) return execv(argv[2], argv + 2);
}
