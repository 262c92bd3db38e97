// Shared by the scripts. support/script.rs describes their comments.
#define _GNU_SOURCE
#include "../unseen.h"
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

static inline long unseen(long number, long a, long b, long c, long d, long e) {
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = 0;
    __asm__ volatile(UNSEEN_SYSCALL : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth) : "rcx", "r11", "memory");
    return number;
}

// Makes a file of newlines where no interposer sees it, and with no write for the kernel to count.
static inline void make_file(const char *path, size_t bytes) {
    long fd = unseen(SYS_open, (long)path, O_RDWR | O_CREAT | O_TRUNC, 0600, 0, 0);
    unseen(SYS_ftruncate, fd, bytes, 0, 0, 0);
    memset((void *)unseen(SYS_mmap, 0, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd), '\n', bytes);
    unseen(SYS_close, fd, 0, 0, 0, 0);
}
