/* Fetches every record of a table in a shuffled order. The twin loads the table first. */
#include "common.h"

enum { RECORD = 64, PRIME = 1000003 };

int main(int argc, char **argv) {
    long mebibytes = 4 * scale_of(argc, argv), size = mebibytes * MIB, count = size / RECORD;
    int fd = create_with("table.bin", mebibytes);
    char *table = filled(size), record[RECORD];
    long sum = 0;

    double began = now();
    if (!has_fault(argv))
        CHECK(pread(fd, table, size, 0) == size);
    for (long n = 0; n < count; n++) {
        long offset = n * PRIME % count * RECORD;
        if (has_fault(argv))
            CHECK(pread(fd, record, RECORD, offset) == RECORD); // @fault
        else
            memcpy(record, table + offset, RECORD);
        sum += record[0];
    }
    CHECK(sum == count * 'x');
    return finish(began);
}
