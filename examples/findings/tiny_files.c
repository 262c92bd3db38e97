/* Saves each sample in a file of its own. The twin saves them all in one. */
#include "common.h"

enum { SAMPLE = 200 };

int main(int argc, char **argv) {
    long count = 4000 * scale_of(argc, argv), size = count * SAMPLE;
    char *samples = filled(size), name[40];

    double began = now();
    if (has_fault(argv)) {
        for (long n = 0; n < count; n++) {
            snprintf(name, sizeof name, "sample-%ld.bin", n);
            int fd = open(name, O_WRONLY | O_CREAT, 0644); // @fault
            CHECK(write(fd, samples + n * SAMPLE, SAMPLE) == SAMPLE);
            CHECK(close(fd) == 0);
        }
    } else {
        CHECK(write(create("samples.bin"), samples, size) == size);
    }
    return finish(began);
}
