/* Looks for an optional file at every step. The twin looks once. */
#include "common.h"

int main(int argc, char **argv) {
    long steps = 50000 * scale_of(argc, argv), with_overrides = 0;
    struct stat status;
    int exists = 0;

    double began = now();
    for (long step = 0; step < steps; step++) {
        if (step == 0 || has_fault(argv))
            exists = stat("overrides.conf", &status) == 0; // @fault
        with_overrides += exists;
    }
    CHECK(with_overrides == 0);
    return finish(began);
}
