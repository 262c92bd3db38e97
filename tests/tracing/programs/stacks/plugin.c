// With -DSECOND it has the same code at the same addresses, on other lines.
#include "mark.h"

#ifndef SECOND
void save(int fd, int offset) {
    MARK(fd, offset); // @first
}
#else
void save(int fd, int offset) {
    MARK(fd, offset); // @second
}
#endif
