/* Passes each small result on through a temporary file. The twin passes it in memory. */
#include "common.h"

enum { RESULT = 2000 };

int main(int argc, char **argv) {
    long count = 2000 * scale_of(argc, argv);
    char *result = filled(RESULT), *copy = filled(RESULT);

    double began = now();
    for (long n = 0; n < count; n++) {
        if (has_fault(argv)) {
            char name[] = "spill-XXXXXX";
            int fd = mkstemp(name); // @fault
            CHECK(write(fd, result, RESULT) == RESULT && pread(fd, copy, RESULT, 0) == RESULT);
            CHECK(close(fd) == 0 && unlink(name) == 0);
        } else {
            memcpy(copy, result, RESULT);
        }
    }
    return finish(began);
}
