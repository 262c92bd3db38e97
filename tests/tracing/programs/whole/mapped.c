// Moves bytes only through a mapping, made in the way named.
#include "common.h"

int main(int, char **words) {
    int fd = create("data", 0);
    CHECK(ftruncate(fd, 2 << 16) == 0);
    if (is(words[1], "fopen")) return fgetc(fopen("data", "rm"));
    long protection = PROT_READ | PROT_WRITE, flags = MAP_SHARED;
    char *page = is(words[1], "mmap") ? mmap(NULL, 65536, protection, flags, fd, 65536L)
                                      : (char *)syscall(SYS_mmap, NULL, 65536L, protection, flags, fd, 65536L);
    strcpy(page, "mapped");
    return msync(page, 4096, MS_SYNC);
}
