/* Preloaded, makes a write wait 8 ms for each MiB. */
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *data, size_t bytes, off_t offset) {
    usleep(8000 * (bytes >> 20));
    return syscall(SYS_pwrite64, fd, data, bytes, offset);
}
