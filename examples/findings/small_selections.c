/* A table is read a row at a time. The twin reads 1,000 in each call. */
#include "datasets.h"

int main(int argc, char **argv) {
    long rows = 50000 * scale_of(argc, argv), step = has_fault(argv) ? 1 : 1000;
    hid_t set = stored(rows, 16, chunks(5000, 16, 0), MIB);
    char *table = filled(rows * 16);
    double began = now();
    for (long n = 0; n < rows; n += step)
        READ(set, n, 0, step, 16, table + n * 16); // @fault
    return finish(began);
}
