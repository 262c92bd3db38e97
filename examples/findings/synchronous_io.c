/* Writes a journal through O_DSYNC, so that every entry waits for the disk. The twin waits once.
 * A file system in memory has no disk to wait for. */
#include "common.h"

enum { ENTRY = 128 };

int main(int argc, char **argv) {
    long count = 200 * scale_of(argc, argv), size = count * ENTRY;
    char *entries = filled(size);
    int fd = open("journal.bin", O_WRONLY | O_CREAT | O_DSYNC, 0644);

    double began = now();
    if (has_fault(argv)) {
        for (long n = 0; n < count; n++)
            CHECK(write(fd, entries + n * ENTRY, ENTRY) == ENTRY); // @fault
    } else {
        CHECK(write(fd, entries, size) == size);
    }
    return finish(began);
}
