// Goes through a phase for each cause, on the main thread or on one that it joins, and prints the
// seconds of each by its own clocks. Time in which it waited for a core is counted apart.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MAPPED = 64 << 20, PAGE = 4096 };
static const double PHASE = 0.3;
static char block[1 << 20];
static volatile double sink;
static double runnable;
static int data, server;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double waited_for_core(void) {
    unsigned long long on_core, waited;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    if (!file || fscanf(file, "%llu %llu", &on_core, &waited) != 2)
        exit(3);
    fclose(file);
    return waited / 1e9;
}

static void file_calls(void) {
    if (pread(data, block, sizeof block, 0) < 0)
        exit(1);
}

static void page_faults(void) {
    volatile char *bytes = mmap(0, MAPPED, PROT_READ, MAP_SHARED, data, 0);
    madvise((void *)bytes, MAPPED, MADV_RANDOM);
    static long next = 1 << 20;
    for (int page = 0; page < 256; page++, next = (next + PAGE) % MAPPED)
        sink = bytes[next]; // faults
    munmap((void *)bytes, MAPPED);
}

static void io_libraries(void) {
    for (int value = 0; value < 1000; value++)
        snprintf(block, 100, "%.17g", value / 7.0); // formats
}

static void network(void) {
    if (write(server, block, 1) != 1 || read(server, block, 1) != 1)
        exit(1);
}

static void compute(void) {
    for (int step = 1; step < 100000; step++)
        sink += 1.0 / step;
}

static void other_waits(void) { usleep(10000); }

static void phase(const char *cause, void (*step)(void)) {
    double waited = waited_for_core(), began = now();
    while (now() < began + PHASE)
        step();
    double took = now() - began;
    waited = waited_for_core() - waited;
    runnable += waited;
    printf("\"%s\": %f, ", cause, took - waited);
}

static void *phases(void *unused) {
    printf("{");
    phase("file_calls", file_calls);
    phase("compute", compute);
    phase("page_faults", page_faults);
    phase("other_waits", other_waits);
    phase("io_libraries", io_libraries);
    phase("network", network);
    printf("\"runnable\": %f}\n", runnable);
    return unused;
}

// The arguments are a file of MAPPED bytes that is not in memory, the port of a slow server on
// loopback, and `main` or `thread`.
int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    data = open(argv[1], O_RDONLY);
    server = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {AF_INET, htons(atoi(argv[2])), {htonl(INADDR_LOOPBACK)}, {0}};
    if (data < 0 || connect(server, (void *)&address, sizeof address))
        return 1;
    if (!strcmp(argv[3], "main"))
        return !!phases(0);
    pthread_t thread;
    return pthread_create(&thread, 0, phases, 0) || pthread_join(thread, 0); // joins
}
