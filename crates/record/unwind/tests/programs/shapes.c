/* Call stacks of many shapes. Each entry point calls `probe(data)` at the bottom of its stacks. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION(name) ".text; .globl " #name "; .type " #name ", @function; " #name ":"
#ifdef __x86_64__
#include "x86_64.h"
#else
#include "aarch64.h"
#endif

typedef void (*Probe)(void *);
#define ENTRY(name) __attribute__((noipa)) void name(Probe probe, void *data, long n)
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define ESCAPE(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

ENTRY(recurse) {
    if (n) recurse(probe, data, n - 1); else probe(data);
    KEEP_FRAME();
}

ENTRY(left) { recurse(probe, data, n); KEEP_FRAME(); }
ENTRY(right) { recurse(probe, data, n); KEEP_FRAME(); }
ENTRY(two_callers) { (n & 1 ? left : right)(probe, data, 3); KEEP_FRAME(); }

ENTRY(allocate) { ESCAPE(alloca(n)); probe(data); KEEP_FRAME(); }
ENTRY(allocate_deeper) { allocate(probe, data, n); KEEP_FRAME(); }

/* A deep path, then shallower ones whose larger alloca leaves the deep one's slots untouched.
   One of the sizes gives the same stack pointer. */
ENTRY(stale_slots) {
    for (long extra = 0; extra < 256; extra += 16) {
        allocate_deeper(probe, data, n);
        allocate(probe, data, n + extra);
    }
}

/* The compiler realigns through a second register (DRAP), described by DWARF expressions. */
__attribute__((noipa)) static void realigned(Probe probe, void *data, long n, long a, long b,
                                             long c, long on_stack) {
    _Alignas(128) char aligned[128];
    ESCAPE(aligned);
    ESCAPE(alloca(n + a + b + c + on_stack));
    probe(data);
    KEEP_FRAME();
}
ENTRY(realign) { realigned(probe, data, n, 0, 0, 0, 0); KEEP_FRAME(); }

ENTRY(large_frame) { char buffer[100000]; ESCAPE(buffer); recurse(probe, data, n); KEEP_FRAME(); }

ENTRY(count_in_frame_pointer) {
    for (register long count __asm__(FRAME_POINTER) = 0; count < n; count++) {
        __asm__ volatile("" : "+r"(count));
        recurse(probe, data, 2);
    }
}

/* Each hexadecimal digit of n, up to a zero, picks the next kind of frame. */
ENTRY(tree);
#define BRANCH(name, bytes) \
    ENTRY(name) { ESCAPE(alloca(bytes)); tree(probe, data, n); KEEP_FRAME(); }
BRANCH(a, 8) BRANCH(b, 8) BRANCH(c, 24) BRANCH(d, 40) BRANCH(e, 5000)
BRANCH(f, (n & 3) * 16) BRANCH(g, (n & 1) * 32)
ENTRY(h) { _Alignas(64) char x[64]; ESCAPE(x); ESCAPE(alloca(n & 16)); tree(probe, data, n); KEEP_FRAME(); }
ENTRY(tree) {
    static void (*const kinds[])(Probe, void *, long) = {a, b, c, d, e, f, g, h};
    if (n & 15) kinds[n & 7](probe, data, n >> 4); else probe(data);
    KEEP_FRAME();
}

static Probe pending_probe;
static void *pending_data;
static void call_pending(void) { pending_probe(pending_data); KEEP_FRAME(); }
static void on_signal(int number) { call_pending(); KEEP_FRAME(); }

static void handle(int number, int flags, Probe probe, void *data) {
    pending_probe = probe, pending_data = data;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = flags};
    if (sigaction(number, &action, 0)) abort();
}

enum { GUARD = 1 << 16 };

/* A stack with an inaccessible page on each side. */
static char *map_stack(long bytes) {
    char *start = mmap(0, bytes + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mprotect(start + GUARD, bytes, PROT_READ | PROT_WRITE)) abort();
    return start + GUARD;
}

/* On an alternate stack of n bytes, unless n is zero. */
ENTRY(in_handler) {
    stack_t stack = {.ss_size = n}, before;
    if (n) {
        stack.ss_sp = map_stack(n);
        if (sigaltstack(&stack, &before)) abort();
    }
    handle(SIGUSR1, n ? SA_ONSTACK : 0, probe, data);
    for (int i = 0; i < 10; i++) { raise(SIGUSR1); __asm__ volatile("" : "+r"(i)); }
    if (n) sigaltstack(&before, 0);
}

static void nothing(void *data) {}
static int compare_bytes(const void *a, const void *b) { return *(char *)a - *(char *)b; }

/* Interrupts any instruction: prologues, PLT stubs, lazy binding and the vdso. */
ENTRY(single_step) {
    struct timespec now;
    char text[64];
    handle(SIGTRAP, 0, probe, data);
    INTERRUPTED({
        getppid();
        snprintf(text, sizeof text, "%ld %-8s %#lx", n, "text", n);
        qsort(text, 12, 1, compare_bytes);
        if (VDSO_HAS_TABLES) clock_getres(CLOCK_MONOTONIC, &now);
        allocate_deeper(nothing, 0, n);
    });
}

static void *thread_main(void *unused) { call_pending(); return 0; }

ENTRY(in_thread) {
    pthread_t thread;
    pthread_attr_t attributes;
    pending_probe = probe, pending_data = data;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, n)) abort();
    if (pthread_create(&thread, &attributes, thread_main, 0)) abort();
    pthread_join(thread, 0);
}

static void coroutine_main(void) { call_pending(); KEEP_FRAME(); }

ENTRY(in_coroutine) {
    ucontext_t caller, coroutine;
    pending_probe = probe, pending_data = data;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = map_stack(n), .ss_size = n};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, coroutine_main, 0);
    swapcontext(&caller, &coroutine);
    munmap((char *)coroutine.uc_stack.ss_sp - GUARD, n + 2 * GUARD);
}

ENTRY(through_generated_code) {
    static void *page;
    if (!page) {
        page = memcpy(map_stack(4096), generated_code, sizeof generated_code);
        if (mprotect(page, 4096, PROT_READ | PROT_EXEC)) abort();
    }
    ((void (*)(Probe, void *))page)(probe, data);
    KEEP_FRAME();
}
