/* Preloaded, makes a write wait 8 ms for each MiB. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

ssize_t pwrite(int fd, const void *data, size_t bytes, off_t offset) {
    ssize_t (*next)(int, const void *, size_t, off_t) = dlsym(RTLD_NEXT, "pwrite");
    usleep(8000 * (bytes >> 20));
    return next(fd, data, bytes, offset);
}
