// What these programs share. Each checks its own behaviour, and every write is of one byte, so a
// file's size is the number of writes that the log must hold.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../processor.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static inline void fail(int line, const char *condition) {
    dprintf(2, "line %d: %s (errno %d)\n", line, condition, errno);
    _exit(99);
}

static inline int create(const char *name) {
    int fd = open(name, O_RDWR | O_CREAT | O_APPEND, 0666);
    CHECK(fd >= 0);
    return fd;
}

// Writes, and checks that a call which succeeds leaves errno alone.
static inline void put(int fd, int times) {
    int saved = errno;
    while (times--) {
        errno = EDOM;
        CHECK(write(fd, "x", 1) == 1 && errno == EDOM);
    }
    errno = saved;
}

static inline void append(const char *name, int times) {
    int fd = create(name);
    put(fd, times);
    CHECK(close(fd) == 0);
}

static inline void reap(pid_t child) {
    int status = -1;
    CHECK(child > 0);
    while (waitpid(child, &status, __WALL) != child) CHECK(errno == EINTR);
    CHECK(status == 0);
}

static inline void on_signal(int number, void (*handler)(int), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags | SA_RESTART;
    CHECK(sigaction(number, &action, NULL) == 0);
}

// SIGALRM at this interval, or never for 0.
static inline void tick_every(long microseconds) {
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

// A stack that faults when it overflows.
static inline char *guarded_stack(size_t bytes) {
    char *base = (char *)mmap(NULL, bytes + 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(base != MAP_FAILED && mprotect(base + 65536, bytes, PROT_READ | PROT_WRITE) == 0);
    return base + 65536;
}

static inline void use_signal_stack(size_t bytes) {
    stack_t stack = {guarded_stack(bytes), 0, bytes};
    CHECK(sigaltstack(&stack, NULL) == 0);
}
