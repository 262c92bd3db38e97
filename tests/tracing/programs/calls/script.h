// Shared by the scripts. support/script.rs describes their comments.
#define _GNU_SOURCE
#include "../processor.h"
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

// Makes a file of newlines where no interposer sees it, and with no write for the kernel to count.
static inline void make_file(const char *path, size_t bytes) {
    long fd = unseen(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    unseen(SYS_ftruncate, fd, bytes);
    memset((void *)unseen(SYS_mmap, 0, bytes + 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd), '\n', bytes);
    unseen(SYS_close, fd);
}
