/* Rows are read from compressed chunks that the cache cannot hold. The twin enlarges the cache. */
#include "datasets.h"

enum { COLUMNS = 1 << 16 };

int main(int argc, char **argv) {
    long rows = 64 * scale_of(argc, argv);
    hid_t set = stored(rows, COLUMNS, chunks(64, COLUMNS / 2, 1), has_fault(argv) ? MIB : 4 * MIB);
    char *row = filled(COLUMNS);
    double began = now();
    for (long n = 0; n < rows; n++)
        READ(set, n, 0, 1, COLUMNS, row); // @fault
    return finish(began);
}
