/* Loads the same mesh at every step. The twin loads it once. */
#include "common.h"

enum { MEBIBYTES = 8, SIZE = MEBIBYTES * MIB };

int main(int argc, char **argv) {
    long steps = 50 * scale_of(argc, argv), sum = 0;
    int fd = create_with("mesh.bin", MEBIBYTES);
    char *mesh = filled(SIZE);

    double began = now();
    for (long step = 0; step < steps; step++) {
        if (step == 0 || has_fault(argv))
            CHECK(pread(fd, mesh, SIZE, 0) == SIZE); // @fault
        sum += mesh[step];
    }
    CHECK(sum == steps * 'x');
    return finish(began);
}
