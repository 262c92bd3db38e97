/* A table is read whole from chunks of one row. The twin's have 4,096. */
#include "datasets.h"

int main(int argc, char **argv) {
    long rows = 20000 * scale_of(argc, argv);
    hid_t set = stored(rows, 16, chunks(has_fault(argv) ? 1 : 4096, 16, 0), MIB);
    char *table = filled(rows * 16);
    double began = now();
    READ(set, 0, 0, rows, 16, table); // @fault
    return finish(began);
}
