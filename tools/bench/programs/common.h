/* What the workloads share. Each prints its measurements as one JSON object. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) \
    do { \
        if (__builtin_expect(!(condition), 0)) \
            err(1, "%s:%d: expected %s", __FILE__, __LINE__, #condition); \
    } while (0)

/* After a call, stops the compiler from turning it into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* A system call instruction that is not rewritten, as no jump can take the place of its neighbours. */
#define BARE_SYSCALL "endbr64; syscall; endbr64"

static inline long clock_ns(clockid_t clock) {
    struct timespec now;
    REQUIRE(clock_gettime(clock, &now) == 0);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Counts page faults and system calls, but not the time that other programs had the core. */
static inline long thread_cpu_ns(void) { return clock_ns(CLOCK_THREAD_CPUTIME_ID); }
