// Maps a file that is in the page cache, and touches its pages, for a third of a second.
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SIZE = 16 << 20, STEP = 4096 };

int main(void) {
    static char page[STEP];
    int fd = open("cached.bin", O_RDWR | O_CREAT, 0644);
    for (long at = 0; at < SIZE; at += STEP)
        if (write(fd, page, STEP) != STEP)
            return 1;
    while (clock() < CLOCKS_PER_SEC / 3) {
        volatile char *bytes = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
        for (long at = 0; at < SIZE; at += STEP)
            bytes[at] = 1;
        munmap((void *)bytes, SIZE);
    }
}
