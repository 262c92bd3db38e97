#include "mark.h"

FRAME static void descend(int fd, int depth) {
    if (depth > 0) {
        descend(fd, depth - 1); RETURN_HERE; // @descend
    } else {
        MARK(fd, 0); // @bottom
    }
}

int main(void) {
    int fd = creat("marks", 0600);
    descend(fd, 10000);
    // With `main` and libc's three frames below it, this makes 1,024.
    descend(fd, 1019); RETURN_HERE; // @whole
    return 0;
}
