/* crowd PROCESSES LOOKUPS FOLDER: the processes are all alive at once. Each looks up that many of
 * 20,000 long names, which it starts on when the last one has been made. */
#include "common.h"
#include <sys/stat.h>
#include <sys/wait.h>

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    int start[2], status;
    char name[512];
    struct stat found;
    REQUIRE(pipe(start) == 0);
    for (long left = atol(argv[1]); left > 0; left--) {
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child > 0)
            continue;
        REQUIRE(close(start[1]) == 0 && read(start[0], name, 1) == 0);
        for (long index = 0, count = atol(argv[2]); index < count; index++) {
            snprintf(name, sizeof name, "%s/datasets/images/train/class-0001/image-%05ld.jpeg", argv[3],
                     index % 20000);
            REQUIRE(stat(name, &found) < 0);
        }
        _exit(0);
    }
    REQUIRE(close(start[1]) == 0);
    while (wait(&status) > 0)
        REQUIRE(status == 0);
}
