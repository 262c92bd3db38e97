// Linked with plugin.c. Runs the shell command argv[1], writes, and runs argv[2].
#include <stdlib.h>

#include "mark.h"

void save(int fd, int offset);

int main(int count, char **arguments) {
    if (system(arguments[1])) return 1;
    save(creat("marks", 0600), 0);
    return system(arguments[2]) != 0;
}
