/* Every rank saves the whole of an array that they all hold. In the twin each saves its part. */
#include "ranks.h"

enum { BLOCKS = 32 };

int main(int argc, char **argv) {
    long steps = 4 * scale_of(argc, argv);
    join();
    char name[40], *block = filled(MIB);
    long first = has_fault(argv) ? 0 : BLOCKS * rank / ranks;
    long last = has_fault(argv) ? BLOCKS : BLOCKS * (rank + 1) / ranks;

    double began = begin_together();
    for (long step = 0; step < steps; step++) {
        snprintf(name, sizeof name, "state-%ld.bin", step);
        int fd = create(name);
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK(rank > 0 || unlink(name) == 0); // The example leaves nothing on the disk.
        for (long n = first; n < last; n++)
            CHECK(pwrite(fd, block, MIB, n * MIB) == MIB); // @fault
        CHECK(close(fd) == 0);
    }
    return finish_together(began);
}
