/* hdf5_writes LIBRARY FILE all|slab|strided CALLS
 *
 * Writes a few bytes at a time to a dataset that HDF5's sieve buffer holds, so that no call reaches the
 * kernel. It prints the CPU time of a call in the median batch. */
#include "common.h"
#include <dlfcn.h>
#include <stdint.h>

enum { BATCH = 500, TRUNCATE = 2 };

static void *library;
#define H5(name, ...) ((int64_t(*)())dlsym(library, #name))(__VA_ARGS__)

static int by_value(const void *a, const void *b) { return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b); }

int main(int argc, char **argv) {
    REQUIRE(argc == 5 && (library = dlopen(argv[1], RTLD_NOW)));
    const int64_t none = 0;
    int64_t file = H5(H5Fcreate, argv[2], TRUNCATE, none, none), type = *(int64_t *)dlsym(library, "H5T_NATIVE_INT_g");
    uint64_t shape[] = {8, 8}, start[] = {2, 2}, count[] = {2, 4}, stride[] = {2, 1};
    int64_t whole = H5(H5Screate_simple, 2, shape, NULL), part = H5(H5Screate_simple, 2, count, NULL);
    int64_t set = H5(H5Dcreate2, file, "set", type, whole, none, none, none);
    H5(H5Sselect_hyperslab, whole, 0, start, strcmp(argv[3], "strided") ? NULL : stride, count, NULL);
    if (strcmp(argv[3], "all") == 0) whole = part = none;

    int (*write_set)(int64_t, int64_t, int64_t, int64_t, int64_t, void *) = dlsym(library, "H5Dwrite");
    long batches = atol(argv[4]) / BATCH, *times = calloc(batches, sizeof *times);
    static int data[64];
    for (long batch = 0; batch < batches; batch++) {
        long began = thread_cpu_ns();
        for (int call = 0; call < BATCH; call++) REQUIRE(write_set(set, type, part, whole, none, data) == 0);
        times[batch] = thread_cpu_ns() - began;
    }
    qsort(times, batches, sizeof *times, by_value);
    printf("{\"call_ns\": %ld}\n", times[batches / 2] / BATCH);
}
