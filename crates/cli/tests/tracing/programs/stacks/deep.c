#include "mark.h"

FRAME static void descend(int fd, int depth) {
    if (depth > 0) {
        descend(fd, depth - 1); RETURN_HERE; // @descend
    } else {
        MARK(fd, 0); // @bottom
    }
}

int main(void) {
    descend(creat("marks", 0600), 10000);
    return 0;
}
