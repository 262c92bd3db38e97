/* small_calls FOLDER write|pwrite|inline|handle private|inherited THREADS DEPTH STACKS CALLS
 *
 * Each thread makes CALLS 1-byte calls in that way on its own file, FOLDER/NUMBER, from DEPTH
 * frames down, rotating through STACKS stacks. Batches of them alternate with batches of the bare
 * system call, so that drift in the kernel's cost falls on both alike. */
#include "common.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/syscall.h>

enum { BATCH = 200, MAX_THREADS = 64, MAX_DEPTH = 64, MAX_STACKS = 1000000, BACKTRACES = 20000 };
enum { FIRST_INHERITED_FD = 100 };

struct worker {
    /* The innermost frame. */
    void (*leaf)(struct worker *);
    int fd, raw_fd, frames;
    long offset, raw_offset;
    long libc_ns, raw_ns, backtrace_ns;
} __attribute__((aligned(128)));

static long depth, stacks, calls;
static int positioned;
static void (*recorded)(struct worker *);
static ssize_t (*write_of_libc)(int, const void *, size_t);
static unsigned routes[MAX_STACKS];
static pthread_barrier_t ready;

/* libc's syscall() is interposed too. */
static inline long raw_call(long number, int fd, long offset) {
    register long fourth __asm__("r10") = offset;
    __asm__ volatile(BARE_SYSCALL
                     : "+a"(number)
                     : "D"((long)fd), "S"("x"), "d"(1L), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

static void libc_write(struct worker *w) { REQUIRE(write(w->fd, "x", 1) == 1); }
static void libc_pwrite(struct worker *w) { REQUIRE(pwrite(w->fd, "x", 1, w->offset++) == 1); }
static void handle_write(struct worker *w) { REQUIRE(write_of_libc(w->fd, "x", 1) == 1); }
static void inline_write(struct worker *w) {
    long result = SYS_write;
    __asm__ volatile("syscall" : "+a"(result) : "D"((long)w->fd), "S"("x"), "d"(1L) : "rcx", "r11", "memory");
    REQUIRE(result == 1);
}
static void raw_write(struct worker *w) { REQUIRE(raw_call(SYS_write, w->raw_fd, 0) == 1); }
static void raw_pwrite(struct worker *w) {
    REQUIRE(raw_call(SYS_pwrite64, w->raw_fd, w->raw_offset++) == 1);
}
static void take_backtrace(struct worker *w) {
    void *frames[MAX_DEPTH];
    w->frames = backtrace(frames, MAX_DEPTH);
}

/* Each hexadecimal digit of `route`, lowest first, picks the next frame's function. The frames are
 * of one size, so all the stacks reach the leaf with the same stack pointer. */
typedef void Level(struct worker *, unsigned route, int below);
static Level *const levels[10];
#define LEVEL(name) \
    __attribute__((noipa)) static void name(struct worker *w, unsigned route, int below) { \
        if (below > 0) \
            levels[route & 15](w, route >> 4, below - 1); \
        else \
            w->leaf(w); \
        KEEP_FRAME(); \
    }
LEVEL(level0) LEVEL(level1) LEVEL(level2) LEVEL(level3) LEVEL(level4)
LEVEL(level5) LEVEL(level6) LEVEL(level7) LEVEL(level8) LEVEL(level9)
static Level *const levels[10] = {level0, level1, level2, level3, level4,
                                  level5, level6, level7, level8, level9};

/* The CPU time of calls number `first` to `first + count`. */
__attribute__((noipa)) static long time_batch(struct worker *w, void (*leaf)(struct worker *),
                                              int below, long first, long count) {
    w->leaf = leaf;
    long stack = first % stacks, began = thread_cpu_ns();
    while (count-- > 0) {
        level0(w, routes[stack], below);
        stack = stack + 1 == stacks ? 0 : stack + 1;
    }
    return thread_cpu_ns() - began;
}

__attribute__((noipa)) static void *work(void *worker) {
    struct worker *w = worker;
    time_batch(w, take_backtrace, 0, 0, 1);
    int below = depth - w->frames;
    /* Each digit of the last route needs a frame, or two routes would make one stack. */
    REQUIRE(below >= 8 || routes[stacks - 1] >> 4 * below == 0);
    pthread_barrier_wait(&ready);

    void (*const leaves[2])(struct worker *) = {recorded, positioned ? raw_pwrite : raw_write};
    long *const totals[2] = {&w->libc_ns, &w->raw_ns};
    /* The order is libc, raw, raw, libc, so that neither is always first to touch a page. */
    for (long batch = 0; batch < 2 * calls / BATCH; batch++) {
        int side = (batch ^ batch >> 1) & 1;
        *totals[side] += time_batch(w, leaves[side], below, batch / 2 * BATCH, BATCH);
    }
    w->backtrace_ns = time_batch(w, take_backtrace, below, 0, BACKTRACES);
    REQUIRE(w->frames == depth);
    return NULL;
}

static int open_file(const char *folder, int number) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", folder, number);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(fd >= 0);
    return fd;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 8);
    const char *folder = argv[1];
    positioned = strcmp(argv[2], "pwrite") == 0;
    recorded = positioned ? libc_pwrite : libc_write;
    if (strcmp(argv[2], "inline") == 0)
        recorded = inline_write;
    if (strcmp(argv[2], "handle") == 0)
        recorded = handle_write, write_of_libc = dlsym(dlopen("libc.so.6", RTLD_NOW), "write");
    int threads = atoi(argv[4]);
    depth = atol(argv[5]), stacks = atol(argv[6]), calls = atol(argv[7]);
    REQUIRE(threads <= MAX_THREADS && stacks <= MAX_STACKS && calls % BATCH == 0);

    /* Leaves the descriptors to a new program, as a shell's redirection does. */
    if (strcmp(argv[3], "inherited") == 0) {
        for (int n = 0; n < threads; n++)
            REQUIRE(dup2(open_file(folder, n), FIRST_INHERITED_FD + n) >= 0);
        argv[3] = "already-open";
        REQUIRE(execv(argv[0], argv) == 0);
    }
    int inherited = strcmp(argv[3], "already-open") == 0;

    for (int n = 0; n < stacks; n++)
        for (int rest = n, shift = 0; rest > 0; rest /= 10, shift += 4)
            routes[n] |= rest % 10 << shift;
    static struct worker workers[MAX_THREADS];
    for (int n = 0; n < threads; n++) {
        workers[n].fd = inherited ? FIRST_INHERITED_FD + n : open_file(folder, n);
        /* Its own descriptor, so that bare calls do not move a position behind the tracer's back. */
        workers[n].raw_fd = open_file(folder, n);
        REQUIRE(ftruncate(workers[n].raw_fd, calls) == 0);
    }

    REQUIRE(pthread_barrier_init(&ready, NULL, threads) == 0);
    if (threads == 1) {
        work(workers);
    } else {
        pthread_t ids[MAX_THREADS];
        for (int n = 0; n < threads; n++)
            REQUIRE(pthread_create(&ids[n], NULL, work, &workers[n]) == 0);
        for (int n = 0; n < threads; n++)
            REQUIRE(pthread_join(ids[n], NULL) == 0);
    }

    long libc_ns = 0, raw_ns = 0, backtrace_ns = 0;
    for (struct worker *w = workers; w < workers + threads; w++)
        libc_ns += w->libc_ns, raw_ns += w->raw_ns, backtrace_ns += w->backtrace_ns;
    printf("{\"libc_ns\": %ld, \"raw_ns\": %ld, \"backtrace_ns\": %ld, \"backtraces\": %d}\n",
           libc_ns, raw_ns, backtrace_ns, threads * BACKTRACES);
}
