// Makes, fills and removes FILES files. File N gets N % 7 + 1 bytes.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    for (int index = 0; index < FILES; index++) {
        char name[32];
        sprintf(name, "%d", index);
        int fd = creat(name, 0600);
        if (write(fd, "1234567", index % 7 + 1) < 0 || close(fd) || unlink(name)) return 1;
    }
    return 0;
}
