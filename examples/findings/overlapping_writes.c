/* Every rank saves the whole of an array that they all hold. In the twin each saves its part. */
#include "ranks.h"

enum { BLOCKS = 32 };

int main(int argc, char **argv) {
    long steps = 4 * scale_of(argc, argv);
    join();
    char *block = filled(MIB);
    int fd = create("state.bin");
    CHECK(posix_fallocate(fd, 0, BLOCKS * MIB) == 0);
    long first = has_fault(argv) ? 0 : BLOCKS * rank / ranks;
    long last = has_fault(argv) ? BLOCKS : BLOCKS * (rank + 1) / ranks;

    double began = begin_together();
    for (long step = 0; step < steps; step++)
        for (long n = first; n < last; n++)
            CHECK(pwrite(fd, block, MIB, n * MIB) == MIB); // @fault
    return finish_together(began);
}
