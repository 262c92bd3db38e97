// Descriptors and streams, through calls that Darshan sees too.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static char data[5 << 20];

static void patterns(void) {
    int fd = open("patterns", O_CREAT | O_RDWR, 0640); // @open
    for (int n = 0; n < 10; n++)
        REQUIRE(write(fd, data, 4096) == 4096); // @consecutive
    for (int n = 0; n < 7; n++)
        REQUIRE(pwrite(fd, data, 100, 50000 + 1000 * n) == 100); // @strided
    REQUIRE(fsync(fd) == 0);
    REQUIRE(lseek(fd, 10, SEEK_SET) == 10);
    // More distinct sizes than Darshan tallies.
    for (int bytes = 90; bytes < 140; bytes++)
        REQUIRE(read(fd, data, bytes) == bytes); // @sizes
    struct iovec parts[] = {{data, 1024}, {data + 1024, 1}};
    REQUIRE(writev(fd, parts, 2) == 1025);
    REQUIRE(readv(fd, parts, 1) == 1024);
    REQUIRE(pwrite(fd, data, sizeof data, 1 << 20) == sizeof data);
    REQUIRE(pread(fd, data, 10, 1 << 30) == 0);
    REQUIRE(pread(fd, data, 10, -1) == -1);
    REQUIRE(fdatasync(fd) == 0);
    REQUIRE(close(dup(fd)) == 0 && close(fd) == 0);

    fd = open("patterns", O_RDONLY);
    for (int n = 4; n >= 0; n--)
        REQUIRE(pread(fd, data, 20000, 30000 * n) > 0 || n > 1);
    REQUIRE(close(fd) == 0);
}

static void names(void) {
    int fd = creat("draft", 0600);
    REQUIRE(write(fd, data, 3) == 3 && close(fd) == 0);
    REQUIRE(rename("draft", "final") == 0);
    REQUIRE(open("absent", O_RDONLY) == -1);
}

static void streams(void) {
    FILE *file = fopen("table", "w");
    for (int n = 0; n < 3000; n++)
        REQUIRE(fprintf(file, "%d\n", n) > 0); // @print
    REQUIRE(fflush(file) == 0 && fflush(file) == 0);
    REQUIRE(fputs("last line\n", file) >= 0 && fputc('x', file) == 'x' && putw(7, file) == 0);
    REQUIRE(fwrite(data, 1000, 3000, file) == 3000);
    REQUIRE(fileno(file) > 2 && fclose(file) == 0);

    file = fopen("table", "r");
    for (int n = 0, found; n < 2000; n++)
        REQUIRE(fscanf(file, "%d", &found) == 1 && found == n);
    REQUIRE(fgetc(file) == '\n' && fgets(data, 100, file));
    REQUIRE(fseek(file, 20000, SEEK_SET) == 0 && fread(data, 10, 5, file) == 5);
    REQUIRE(fseek(file, 7, SEEK_CUR) == 0 && fread(data, 1, 3, file) == 3 && ftell(file) == 20060);
    rewind(file);
    REQUIRE(fread(data, 1, 9, file) == 9 && fclose(file) == 0);

    file = fdopen(open("adopted", O_CREAT | O_WRONLY, 0600), "w");
    REQUIRE(fwrite(data, 1, 10, file) == 10 && fclose(file) == 0);

    // These stay open: with nothing to flush, and with something.
    file = fopen("flushed", "w");
    REQUIRE(fputs("one", file) >= 0 && fflush(file) == 0);
    REQUIRE(fputs("three", fopen("pending", "w")) >= 0);
}

int main(void) {
    patterns();
    names();
    streams();
    return 0;
}
