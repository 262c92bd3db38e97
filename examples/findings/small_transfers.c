/* Saves an array one value at a time. The twin saves it in one call. */
#include "common.h"

int main(int argc, char **argv) {
    long count = 50000 * scale_of(argc, argv), size = count * sizeof(double);
    double *values = (double *)filled(size);
    int fd = create("values.bin");

    double began = now();
    if (has_fault(argv)) {
        for (long n = 0; n < count; n++)
            CHECK(write(fd, &values[n], sizeof(double)) > 0); // @fault
    } else {
        CHECK(write(fd, values, size) == size);
    }
    return finish(began);
}
