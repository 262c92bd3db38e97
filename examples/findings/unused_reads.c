/* Picks short records out of a stream whose buffer is 1 MiB. The twin reads just the records. */
#include "common.h"

enum { SIZE = 16, RECORD = 64 };

int main(int argc, char **argv) {
    long count = 200 * scale_of(argc, argv);
    char record[RECORD];
    int fd = create_with("records.bin", SIZE);
    FILE *in = fopen("records.bin", "r");
    CHECK(in && setvbuf(in, filled(MIB), _IOFBF, MIB) == 0);

    double began = now();
    for (long n = 0; n < count; n++) {
        long at = n * 5 % SIZE * MIB;
        if (has_fault(argv))
            CHECK(fseek(in, at, SEEK_SET) == 0 && fread(record, RECORD, 1, in) == 1); // @fault
        else
            CHECK(pread(fd, record, RECORD, at) == RECORD);
    }
    return finish(began);
}
