// Each generation appends a byte, makes the next in the given way, and ends. The last one comes
// after that many, or once the file ../stop is there.
#include "common.h"

int main(int, char **words) {
    int fd = create("chain", O_APPEND);
    for (long left = atol(words[2]); left > 0 && !exists("../stop") && exists("../work"); left--) {
        CHECK(write(fd, "x", 1) == 1);
        if (is(words[1], "daemon")) CHECK(daemon(1, 0) == 0);
        else if (is(words[1], "fork") ? fork() : fork_by(syscall)) _exit(0);
        close(1), close(2);
    }
    announce("../done");
}
