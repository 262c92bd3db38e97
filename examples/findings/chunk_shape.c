/* A point's history is read from chunks that each hold one step. The twin's each hold a few points. */
#include "datasets.h"

enum { POINTS = 1 << 16 };

int main(int argc, char **argv) {
    long steps = 256, histories = 16 * scale_of(argc, argv);
    hid_t layout = has_fault(argv) ? chunks(1, POINTS, 1) : chunks(steps, 128, 1);
    hid_t set = stored(steps, POINTS, layout, MIB);
    char *history = filled(steps);
    double began = now();
    for (long n = 0; n < histories; n++)
        READ(set, 0, n * 61 % POINTS, steps, 1, history); // @fault
    return finish(began);
}
