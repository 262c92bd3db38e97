// The calls that other_preload.c looks for.
#include "check.h"
#include <stdarg.h>

static void print(FILE *stream, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    CHECK(vfprintf(stream, format, rest) == 1);
    va_end(rest);
}

int main(void) {
    append("plain", 2);
    FILE *stream = fopen("stream", "w");
    fprintf(stream, "%d %d %d %d %d %d %.1f %s", 1, 2, 3, 4, 5, 6, 7.5, "eight");
    print(stream, "%d", 9);
    CHECK(fclose(stream) == 0);
    execl("/bin/true", "true", NULL);
    return 1;
}
