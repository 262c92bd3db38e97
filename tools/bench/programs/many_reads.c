/* many_reads FILE THREADS READS: each thread reads READS single bytes from all over a new file. */
#include "common.h"
#include <pthread.h>

enum { MAX_THREADS = 64, FILE_BYTES = 1 << 20 };

static const char *path;
static long reads;

static void *work(void *unused) {
    int fd = open(path, O_RDONLY);
    REQUIRE(fd >= 0);
    char byte;
    for (long n = 0; n < reads; n++)
        REQUIRE(pread(fd, &byte, 1, n % FILE_BYTES) == 1);
    REQUIRE(close(fd) == 0);
    return unused;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    path = argv[1], reads = atol(argv[3]);
    int threads = atoi(argv[2]), fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    REQUIRE(threads <= MAX_THREADS && fd >= 0 && ftruncate(fd, FILE_BYTES) == 0);
    pthread_t ids[MAX_THREADS];
    for (int n = 0; n < threads; n++)
        REQUIRE(pthread_create(&ids[n], NULL, work, NULL) == 0);
    for (int n = 0; n < threads; n++)
        REQUIRE(pthread_join(ids[n], NULL) == 0);
}
