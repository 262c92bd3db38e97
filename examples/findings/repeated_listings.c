/* Searches a folder for each name that it wants. The twin lists the folder once. */
#include "common.h"
#include <glob.h>

enum { FILES = 90 };

int main(int argc, char **argv) {
    long searches = 2000 * scale_of(argc, argv);
    char name[64];
    CHECK(mkdir("frames", 0755) == 0);
    for (int n = 0; n < FILES; n++) {
        snprintf(name, sizeof name, "frames/%d.raw", n);
        close(create(name));
    }

    double began = now();
    glob_t found;
    if (has_fault(argv)) {
        for (long n = 0; n < searches; n++) {
            snprintf(name, sizeof name, "frames/%ld.*", n % FILES);
            CHECK(glob(name, 0, NULL, &found) == 0); // @fault
            globfree(&found);
        }
    } else {
        CHECK(glob("frames/*", 0, NULL, &found) == 0 && found.gl_pathc == FILES);
    }
    return finish(began);
}
