// Makes rounds of calls on files below `calls`, and prints how many events they are worth. Its
// other arguments are shell commands, each run after as many rounds again.
#include "common.h"
#include <sys/sendfile.h>

int main(int count, char **words) {
    long events = 0;
    mkdir("calls", 0777);
    for (int step = 2; step <= count; step++) {
        int fd = create("calls/data", 0), ends[2];
        char name[32];
        CHECK(pipe(ends) == 0);
        snprintf(name, sizeof name, "/dev/fd/%d", ends[0]);
        events += 1;
        for (long round = atol(words[1]); round > 0; round--) {
            // An open that is named again afterwards, a copy, and an open that is left out.
            int other = create("calls/../calls/other", 0);
            CHECK(pwrite(fd, "x", 1, 0) == 1 && sendfile(other, fd, &(off_t){0}, 1) == 1);
            CHECK(close(other) == 0 && close(open(name, O_RDONLY | O_NONBLOCK)) == 0);
            events += 5;
        }
        if (step < count) CHECK(system(words[step]) == 0);
    }
    printf("%ld", events);
    return 3;
}
