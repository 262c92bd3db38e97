// Shared by the programs that check that nothing is lost.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../processor.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition)                                                                     \
    do {                                                                                     \
        if (!(condition)) {                                                                  \
            dprintf(2, "%s:%d: %s: errno %d\n", __FILE__, __LINE__, #condition, errno);      \
            _exit(99);                                                                       \
        }                                                                                    \
    } while (0)

static inline int is(const char *word, const char *other) { return strcmp(word, other) == 0; }

static inline int create(const char *path, int flags) {
    int fd = open(path, O_RDWR | O_CREAT | flags, 0666);
    CHECK(fd >= 0);
    return fd;
}

static inline int reap(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

// The program and its test signal each other with files, which stay out of the log.
static inline void announce(const char *path) {
    unseen(SYS_close, unseen(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT, 0666));
}

static inline int exists(const char *path) { return unseen(SYS_faccessat, AT_FDCWD, path, F_OK) == 0; }

// Gives up once the test's folder is gone, so that a failed test leaves no process behind.
static inline void await(const char *path) {
    for (; !exists(path); usleep(2000)) CHECK(exists("../work"));
}
