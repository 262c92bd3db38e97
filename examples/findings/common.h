/* Every example is run as `PROGRAM fault|twin [SCALE]` in an empty folder. The fault and its twin
 * do the same work; the line that the finding names ends in `@fault`. SCALE multiplies the work. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s:%d", __FILE__, __LINE__))

enum { MIB = 1 << 20 };

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline long scale_of(int argc, char **argv) {
    long scale = argc > 2 ? atol(argv[2]) : 1;
    if (argc < 2 || scale < 1 || (strcmp(argv[1], "fault") && strcmp(argv[1], "twin")))
        errx(2, "usage: %s fault|twin [SCALE]", argv[0]);
    return scale;
}

static inline int has_fault(char **argv) { return strcmp(argv[1], "fault") == 0; }

/* Memory that has been touched, so that no call is charged for its page faults. */
static inline char *filled(long bytes) {
    char *memory = malloc(bytes);
    CHECK(memory);
    return memset(memory, 'x', bytes);
}

static inline int create(const char *name) {
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);
    return fd;
}

static inline int create_with(const char *name, long mebibytes) {
    int fd = create(name);
    char *block = filled(MIB);
    for (long n = 0; n < mebibytes; n++)
        CHECK(pwrite(fd, block, MIB, n * MIB) == MIB);
    free(block);
    return fd;
}

/* Prints the time of the part that differs between the fault and its twin. */
static inline int finish(double began) {
    printf("{\"seconds\": %.6f}\n", now() - began);
    return 0;
}
