// A preloaded library whose `write` goes to the kernel without libc's.
#include "check.h"
#include <sys/uio.h>

ssize_t write(int fd, const void *buffer, size_t bytes) {
#ifdef INLINE
    return inline_call(SYS_write, fd, (long)buffer, bytes);
#elif defined BY_ANOTHER
    return writev(fd, &(struct iovec){(void *)buffer, bytes}, 1);
#else
    return syscall(SYS_write, fd, buffer, bytes);
#endif
}
