/* Opens its log for every step, in case the step has something to say. The twin keeps it open. */
#include "common.h"

int main(int argc, char **argv) {
    long steps = 20000 * scale_of(argc, argv);
    int fd = create("steps.log");

    double began = now();
    for (long step = 0; step < steps; step++) {
        if (has_fault(argv)) {
            CHECK(close(fd) == 0);
            CHECK((fd = open("steps.log", O_WRONLY | O_APPEND)) >= 0); // @fault
        }
        if (step % (steps / 10) == 0)
            CHECK(dprintf(fd, "reached step %ld\n", step) > 0);
    }
    return finish(began);
}
