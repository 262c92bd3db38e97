// Opens a FIFO in each way that could pass for opening a file, and writes one byte to it.
#include "check.h"

static void use(int fd) {
    CHECK(fd >= 0);
    put(fd, 1);
    CHECK(close(fd) == 0);
}

int main(void) {
    struct stat attributes;
    CHECK(mkfifo("fifo", 0666) == 0 && symlink("fifo", "link") == 0);
    for (int i = 0; i < 50; i++) {
        append("file", 0);
        CHECK(stat("file", &attributes) == 0);
        use(open("fifo", O_RDWR));
        CHECK(stat("fifo", &attributes) == 0);
        use(open("fifo", O_RDWR | O_CREAT, 0666));
        CHECK(lstat("link", &attributes) == 0);
        use(open("link", O_RDWR));

        CHECK(stat("file", &attributes) == 0);
        use(open("file", O_RDWR));
        CHECK(stat("file", &attributes) == 0 && unlink("file") == 0 && mkfifo("file", 0666) == 0);
        use(open("file", O_RDWR));
        CHECK(unlink("file") == 0);

        // Only a mode's first letter says whether the file is created.
        FILE *stream = fopen("fifo", "r+wx");
        CHECK(stream && write(fileno(stream), "x", 1) == 1 && fclose(stream) == 0);
    }
    return 0;
}
