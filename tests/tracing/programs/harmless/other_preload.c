// Another tool's library. It names on standard error each call that it sees.
#include "check.h"
#include <dlfcn.h>
#include <stdarg.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define SAW(name) syscall(SYS_write, 2, name "\n", sizeof name)

ssize_t write(int fd, const void *buffer, size_t bytes) {
    return SAW("write"), NEXT(write)(fd, buffer, bytes);
}

int close(int fd) { return SAW("close"), NEXT(close)(fd); }

// The program calls none of these, and the recorder's own calls are nobody's business.
void *memcpy(void *to, const void *from, size_t n) { return SAW("memcpy"), NEXT(memcpy)(to, from, n); }
void *memset(void *to, int byte, size_t n) { return SAW("memset"), NEXT(memset)(to, byte, n); }
int bcmp(const void *a, const void *b, size_t n) { return SAW("bcmp"), NEXT(bcmp)(a, b, n); }
size_t strlen(const char *text) { return SAW("strlen"), NEXT(strlen)(text); }

// Inside libc, fprintf does not pass through vfprintf, nor execl through execv.
#ifdef VARIADIC
int fprintf(FILE *stream, const char *format, ...) {
    va_list rest;
    SAW("fprintf");
    va_start(rest, format);
    int result = NEXT(vfprintf)(stream, format, rest);
    va_end(rest);
    return result;
}

int execl(const char *path, const char *first, ...) {
    return SAW("execl"), NEXT(execv)(path, (char *[]){(char *)first, NULL});
}
#else
int vfprintf(FILE *stream, const char *format, va_list rest) {
    return SAW("vfprintf"), NEXT(vfprintf)(stream, format, rest);
}

int execv(const char *path, char *const arguments[]) {
    return SAW("execv"), NEXT(execv)(path, arguments);
}
#endif
