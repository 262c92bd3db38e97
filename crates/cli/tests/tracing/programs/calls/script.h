// Shared by the scripts. support/script.rs describes their comments.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

// Prints a call's result and errno, to be compared with the untraced run's. No file call sets EDOM,
// so a success that touches errno shows too.
#define T(call)                                                               \
    ({                                                                        \
        errno = EDOM;                                                         \
        long result = (call);                                                 \
        fprintf(stderr, "line %d: %ld, errno %d\n", __LINE__, result, errno); \
        result;                                                               \
    })

// The same for a call that returns a pointer.
#define P(call) ({ void *pointer; T((pointer = (call)) != NULL); pointer; })

static char buffer[8192];

// Makes a file of newlines where no interposer sees it.
static inline void make_file(const char *path, size_t bytes) {
    static char newlines[8192];
    memset(newlines, '\n', sizeof newlines);
    long fd, ignored;
    __asm__ volatile("syscall" : "=a"(fd) : "a"(SYS_creat), "D"(path), "S"(0600) : "rcx", "r11", "memory");
    __asm__ volatile("syscall" : "=a"(ignored) : "a"(SYS_write), "D"(fd), "S"(newlines), "d"(bytes) : "rcx", "r11", "memory");
    __asm__ volatile("syscall" : "=a"(ignored) : "a"(SYS_close), "D"(fd) : "rcx", "r11", "memory");
}
