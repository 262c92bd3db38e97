// A preloaded library whose `write` goes to the kernel without libc's.
#include "../inline.h"
#include "check.h"

ssize_t write(int fd, const void *buffer, size_t bytes) {
#ifdef INLINE
    return inline_call(SYS_write, fd, (long)buffer, bytes);
#else
    return syscall(SYS_write, fd, buffer, bytes);
#endif
}
