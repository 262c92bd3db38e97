// Detaches, and writes only once the command has ended.
#include "common.h"

int main(int, char **words) {
    int command[2];
    char nothing;
    CHECK(pipe(command) == 0 && daemon(1, 0) == 0);
    if (fork()) _exit(0);
    close(command[1]);
    CHECK(read(command[0], &nothing, 1) == 0);
    int fd = create("late", 0);
    CHECK(write(fd, "first", 5) == 5);
    announce("../written");
    if (is(words[1], "stay")) {
        await("../go");
        // Enough to need new segments, and a child, once the spool is gone.
        for (int index = 0; index < 50000; index++) CHECK(write(fd, "x", 1) == 1);
        CHECK(system("printf end >> late") == 0);
        announce("../done");
    }
    return 4;
}
