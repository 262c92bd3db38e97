// Opens a FIFO in each way that could pass for opening a file, and writes one byte to it.
#include "check.h"

static void use(int fd) {
    CHECK(fd >= 0);
    put(fd, 1);
    CHECK(close(fd) == 0);
}

// Puts a FIFO in the file's place, where no interposer sees it.
static void swap(void) { CHECK(unseen_rename("spare", "file") == 0); }

int main(void) {
    struct stat attributes;
    CHECK(mkfifo("fifo", 0666) == 0 && symlink("fifo", "link") == 0);
    CHECK(symlink("/proc/self/fd/50", "fifty") == 0);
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
        CHECK(unlink("file") == 0 && mkfifo("spare", 0666) == 0);
        append("file", 0);
        CHECK(stat("file", &attributes) == 0);
        swap();
        use(open("file", O_RDWR));
        CHECK(unlink("file") == 0);

        int file = create("other"), fifo = open("fifo", O_RDWR);
        CHECK(dup2(file, 50) == 50 && stat("fifty", &attributes) == 0 && dup2(fifo, 50) == 50);
        use(open("fifty", O_RDWR));

        // Only a mode's first letter says whether the file is created, and only seven count.
        for (int mode = 0; mode < 2; mode++) {
            FILE *stream = fopen("fifo", mode ? "r+wx" : "w+bbbbbx");
            CHECK(stream && write(fileno(stream), "x", 1) == 1 && fclose(stream) == 0);
        }
        CHECK(close(file) == 0 && close(fifo) == 0 && close(50) == 0);
    }
    return 0;
}
