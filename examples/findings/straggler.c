/* Rank 0 saves every rank's part while the others wait. In the twin each saves its own. */
#include "ranks.h"

enum { BLOCKS = 16 };

static void save(int part, const char *block, long steps) {
    for (long step = 0; step < steps; step++) {
        char name[60];
        snprintf(name, sizeof name, "part-%d-%ld.bin", part, step);
        int fd = create(name);
        for (long n = 0; n < BLOCKS; n++)
            CHECK(pwrite(fd, block, MIB, n * MIB) == MIB); // @fault
        CHECK(unlink(name) == 0 && close(fd) == 0); // The example leaves nothing on the disk.
    }
}

int main(int argc, char **argv) {
    long steps = 20 * scale_of(argc, argv);
    join();
    char *block = filled(MIB);

    double began = begin_together();
    for (int part = 0; part < ranks; part++)
        if (rank == (has_fault(argv) ? 0 : part))
            save(part, block, steps);
    return finish_together(began);
}
