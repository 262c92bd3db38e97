/* Columns are read one by one from a contiguous dataset. The twin reads all of it once. */
#include "datasets.h"

enum { ROWS = 2048, COLUMNS = 4096 };

int main(int argc, char **argv) {
    long columns = 64 * scale_of(argc, argv);
    hid_t set = stored(ROWS, COLUMNS, H5P_DEFAULT, MIB);
    char *table = filled(ROWS * COLUMNS), *column = filled(ROWS);
    double began = now();
    if (!has_fault(argv))
        READ(set, 0, 0, ROWS, COLUMNS, table);
    for (long n = 0; n < columns; n++) {
        if (has_fault(argv))
            READ(set, 0, n % COLUMNS, ROWS, 1, column); // @fault
        else
            for (long row = 0; row < ROWS; row++)
                column[row] = table[row * COLUMNS + n % COLUMNS];
    }
    return finish(began);
}
