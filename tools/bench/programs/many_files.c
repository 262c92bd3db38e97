/* many_files FOLDER THREADS FILES WRITES
 *
 * The threads share out the files. Each file is created, gets WRITES 1-byte writes and is closed. */
#include "common.h"
#include <pthread.h>

enum { MAX_THREADS = 64 };

static const char *folder;
static long threads, files, writes;

static void *work(void *first) {
    for (long file = (long)first; file < files; file += threads) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%ld", folder, file);
        int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        REQUIRE(fd >= 0);
        for (long n = 0; n < writes; n++)
            REQUIRE(write(fd, "x", 1) == 1);
        REQUIRE(close(fd) == 0);
    }
    return NULL;
}

static long peak_resident_kib(void) {
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status);
    char line[4096];
    long kib;
    while (fgets(line, sizeof line, status))
        if (sscanf(line, "VmHWM: %ld", &kib) == 1)
            return kib;
    errx(1, "/proc/self/status has no VmHWM");
}

int main(int argc, char **argv) {
    REQUIRE(argc == 5);
    folder = argv[1], threads = atol(argv[2]), files = atol(argv[3]), writes = atol(argv[4]);
    REQUIRE(threads <= MAX_THREADS);
    pthread_t ids[MAX_THREADS];
    for (long n = 0; n < threads; n++)
        REQUIRE(pthread_create(&ids[n], NULL, work, (void *)n) == 0);
    for (long n = 0; n < threads; n++)
        REQUIRE(pthread_join(ids[n], NULL) == 0);
    printf("{\"peak_kib\": %ld}\n", peak_resident_kib());
}
