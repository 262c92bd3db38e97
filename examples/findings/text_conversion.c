/* Saves an array as text, a value to a line. The twin saves its bytes. */
#include "common.h"

int main(int argc, char **argv) {
    long count = 250000 * scale_of(argc, argv);
    double *values = (double *)filled(count * sizeof *values);
    for (long n = 0; n < count; n++)
        values[n] = 1.0 / (n + 3);
    FILE *out = fopen("field.dat", "w");
    CHECK(out && setvbuf(out, filled(MIB), _IOFBF, MIB) == 0);

    double began = now();
    if (has_fault(argv)) {
        for (long n = 0; n < count; n++)
            fprintf(out, "%.17g\n", values[n]); // @fault
    } else {
        fwrite(values, sizeof *values, count, out);
    }
    CHECK(fclose(out) == 0);
    return finish(began);
}
