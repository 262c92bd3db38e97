// A library whose constructor runs before the recorder's, and whose destructor runs after exit's
// handlers.
#include "check.h"
#include <dlfcn.h>

const char *early_error;

__attribute__((constructor)) static void first(void) {
    append("library_constructor", 1);
    FILE *stream = fopen("early_stream", "w");
    CHECK(fputc('x', stream) == 'x' && fclose(stream) == 0);
    CHECK(dlopen("/no/early.so", RTLD_NOW) == NULL);
}

__attribute__((destructor)) static void last(void) { append("library_destructor", 1); }
