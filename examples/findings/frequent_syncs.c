/* Waits for the disk after every entry of a journal. The twin waits once.
 * A file system in memory has no disk to wait for. */
#include "common.h"

enum { ENTRY = 128 };

int main(int argc, char **argv) {
    long count = 200 * scale_of(argc, argv), size = count * ENTRY;
    char *entries = filled(size);
    int fd = create("journal.bin");

    double began = now();
    if (has_fault(argv)) {
        for (long n = 0; n < count; n++) {
            CHECK(write(fd, entries + n * ENTRY, ENTRY) == ENTRY);
            CHECK(fsync(fd) == 0); // @fault
        }
    } else {
        CHECK(write(fd, entries, size) == size);
        CHECK(fsync(fd) == 0);
    }
    return finish(began);
}
