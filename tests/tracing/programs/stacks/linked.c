#include "mark.h"

void save(int fd, int offset);

int main(void) {
    save(creat("marks", 0600), 0); // @call
    return 0;
}
