/* One program whose calls get other names from each standard, optimisation level and fortification.
   It is valid C89. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHECK(condition) if (!(condition)) abort()

int main(int count, char **words) {
    /* The compiler knows neither of these, so fortified builds check them at run time. */
    volatile size_t bytes = 100;
    volatile int flags = O_RDONLY;
    char buffer[4096];
    struct stat status;
    long index, number, sum = 0;
    int fd;
    FILE *stream = fopen("numbers", "w");
    for (index = 0; index < 3000; index++) fprintf(stream, "%ld\n", index);
    for (index = 0; index < 9000; index++) putc_unlocked('x', stream);
    for (index = 0; index < 900; index++) fprintf(stream, "constant\n");
    for (index = 0; index < 9000; index++) fwrite_unlocked("y", 1, 1, stream);
    fclose(stream);

    stream = fopen("numbers", "r");
    for (index = 0; index < 3000; index++) {
        CHECK(fscanf(stream, "%ld", &number) == 1);
        sum += number;
    }
    for (index = 0; index < 9000; index++) sum += getc_unlocked(stream);
    for (index = 0; index < 900; index++) CHECK(fgets(buffer, bytes, stream));
    for (index = 0; index < 45; index++) CHECK(fread(buffer, 1, bytes, stream) == 100);
    while (fread_unlocked(buffer, 1, bytes, stream)) sum++;
    fclose(stream);

    fd = open("numbers", flags);
    CHECK(read(fd, buffer, bytes) == 100 && pread(fd, buffer, bytes, 7) == 100);
    CHECK(fstat(fd, &status) == 0 && lseek(fd, 0, SEEK_END) == status.st_size && close(fd) == 0);
    CHECK(openat(AT_FDCWD, "numbers", flags) == fd && realpath("numbers", buffer));
    CHECK(readlink("numbers", buffer, bytes) < 0);
    dprintf(creat("sum", 0600), "%ld\n", sum);

    CHECK(freopen("numbers", "r", stdin) && scanf("%ld", &number) == 1);
    /* Only `exit` flushes the last of these. */
    CHECK(freopen("printed", "w", stdout));
    for (index = 0; index < 1000; index++) printf("constant\n");
    return count != 1 || !words;
}
