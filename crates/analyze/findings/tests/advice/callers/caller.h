/* What the callers in C and C++ share. ../main.rs says what a caller is. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "%s:%d", __FILE__, __LINE__))
#define FOR(n, count) for (long n = 0; n < (count); n++)

enum { MIB = 1 << 20, SIZE = 8 * MIB };

static char data[SIZE] __attribute__((aligned(4096))), buffer[SIZE] __attribute__((aligned(4096)));
static double began;
static int rank, ranks = 1;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void meet(void) {
#ifdef MPI_VERSION
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

/* What a caller did before this is not timed. */
static void begin(void) {
    meet();
    began = now();
}

static int create(const char *name) {
    int fd = open(name, O_RDWR | O_CREAT, 0644);
    CHECK(fd >= 0);
    return fd;
}

/* Makes a file of the first `bytes` of `data`, and begins. */
static int input(const char *name, long bytes) {
    int fd = create(name);
    CHECK(pwrite(fd, data, bytes, 0) == bytes);
    begin();
    return fd;
}

/* Drops a file from the page cache, and begins. */
static int cold(int fd) {
    CHECK(fdatasync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0);
    begin();
    return fd;
}

static long size_of(const char *name) {
    struct stat status;
    meet();
    CHECK(stat(name, &status) == 0);
    return status.st_size;
}

static const char *numbered(long number) {
    static char name[32];
    snprintf(name, sizeof name, "n%ld", number);
    return name;
}

/* Visits every number below `count`, a power of two, out of order. */
static long shuffled(long n, long count) { return n * 40503 % count; }

int main(int argc, char **argv) {
#ifdef MPI_VERSION
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
#endif
    FOR(n, SIZE) data[n] = buffer[n] = n % 101;
    long (*caller)(int) = (long (*)(int))dlsym(RTLD_DEFAULT, argv[1]);
    CHECK(caller);
    begin();
    long result = caller(atoi(argv[2]));
    meet();
    if (rank == 0)
        printf("{\"seconds\": %f, \"result\": %ld}\n", now() - began, result);
#ifdef MPI_VERSION
    MPI_Finalize();
#endif
}
