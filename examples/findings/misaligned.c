/* Updates tiles that follow a 100-byte header in files that are not in the cache, so that the
 * blocks at each tile's ends must be read from the disk first. The twin pads its header. */
#include "common.h"

enum { TILE = 64 << 10, MEBIBYTES = 16, TILES = MEBIBYTES * MIB / TILE - 1 };

int main(int argc, char **argv) {
    long rounds = 2 * scale_of(argc, argv), header = has_fault(argv) ? 100 : 4096;
    char name[32], *tile = filled(TILE);

    double untimed = 0, began = now();
    for (long round = 0; round < rounds; round++) {
        double paused = now();
        snprintf(name, sizeof name, "tiles-%ld.bin", round);
        int fd = create_with(name, MEBIBYTES);
        CHECK(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) == 0);
        CHECK(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
        untimed += now() - paused;
        for (long n = 0; n < TILES; n += 2)
            CHECK(pwrite(fd, tile, TILE, header + n * TILE) == TILE); // @fault
        paused = now();
        CHECK(ftruncate(fd, 0) == 0 && close(fd) == 0);
        untimed += now() - paused;
    }
    return finish(began + untimed);
}
