/* Touches the pages of a mapped file out of order. The twin has them read in order first.
 * A file system in memory has no disk to wait for. */
#include "common.h"
#include <sys/mman.h>

enum { STEP = 4096 };

int main(int argc, char **argv) {
    long size = 16L * MIB * scale_of(argc, argv), steps = size / STEP;
    int fd = create_with("tokens.bin", size / MIB);
    CHECK(fdatasync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);

    double began = now();
    int flags = MAP_SHARED | (has_fault(argv) ? 0 : MAP_POPULATE);
    volatile char *tokens = mmap(NULL, size, PROT_READ, flags, fd, 0);
    CHECK(tokens != MAP_FAILED && madvise((void *)tokens, size, MADV_RANDOM) == 0);
    for (long n = 0; n < steps; n++)
        CHECK(tokens[n * 7919 % steps * STEP] == 'x'); // @fault
    return finish(began);
}
