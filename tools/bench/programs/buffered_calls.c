/* buffered_calls FILE fwrite|fputc|fgetc|fprintf CALLS
 *
 * Makes CALLS calls that the stream's buffer serves. Batches of them alternate with batches of
 * libc's own function, which no preloaded library can hide. */
#include "common.h"
#include <dlfcn.h>
#include <gnu/lib-names.h>

enum { BATCH = 2000, BUFFER_BYTES = 1 << 16 };

static struct {
    typeof(fwrite) *fwrite;
    typeof(fputc) *fputc;
    typeof(fgetc) *fgetc;
    typeof(fprintf) *fprintf;
    typeof(rewind) *rewind;
} own;

typedef void Loop(FILE *, int count);
#define LOOP(name, call) \
    __attribute__((noipa, aligned(64))) static void name(FILE *stream, int count) { \
        for (int n = 0; n < count; n++) \
            REQUIRE(call); \
    }
#define LOOPS(function, arguments_and_result) \
    LOOP(linked_##function, function arguments_and_result) \
    LOOP(own_##function, own.function arguments_and_result)
LOOPS(fwrite, ("0123456789abcdef", 1, 16, stream) == 16)
LOOPS(fputc, ('x', stream) == 'x')
LOOPS(fgetc, (stream) == 'x')
LOOPS(fprintf, (stream, "step %d\n", n) > 0)

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    long calls = atol(argv[3]);
    REQUIRE(calls % BATCH == 0);

    void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
    REQUIRE(libc && (own.rewind = dlsym(libc, "rewind")));
    Loop *loops[2] = {NULL, NULL};
#define OFFER(function) \
    REQUIRE(own.function = dlsym(libc, #function)); \
    if (strcmp(argv[2], #function) == 0) \
        loops[0] = linked_##function, loops[1] = own_##function;
    OFFER(fwrite) OFFER(fputc) OFFER(fgetc) OFFER(fprintf)
    REQUIRE(loops[0]);

    static char buffer[BUFFER_BYTES];
    FILE *stream = fopen(argv[1], "w+");
    REQUIRE(stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0);
    own_fputc(stream, BATCH + 1);

    long totals[2] = {0, 0};
    for (long batch = 0; batch < 2 * calls / BATCH; batch++) {
        int side = (batch ^ batch >> 1) & 1;
        /* The buffer is emptied or filled here, outside the timing. */
        own.rewind(stream);
        loops[1](stream, 1);
        long began = thread_cpu_ns();
        loops[side](stream, BATCH);
        totals[side] += thread_cpu_ns() - began;
    }
    REQUIRE(fclose(stream) == 0);
    printf("{\"linked_ns\": %ld, \"own_ns\": %ld}\n", totals[0], totals[1]);
}
