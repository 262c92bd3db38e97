/* Saves a whole table after each change to one row. The twin saves it once, at the end. */
#include "common.h"

static void save(int fd, const char *table) {
    CHECK(pwrite(fd, table, MIB, 0) == MIB); // @fault
}

int main(int argc, char **argv) {
    long changes = 400 * scale_of(argc, argv);
    char *table = filled(MIB);
    int fd = create("table.bin");

    double began = now();
    for (long n = 0; n < changes; n++) {
        table[n % MIB]++;
        if (has_fault(argv))
            save(fd, table);
    }
    save(fd, table);
    return finish(began);
}
