// Spends CPU time in known places. The argument chooses which.
#include "../harmless/check.h"
#include <time.h>

#define BYTES (16 << 20)

static long cpu_ms(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_CPU(ms) for (long end = cpu_ms() + (ms); cpu_ms() < end;)
#define SPIN(ms) FOR_CPU(ms) for (volatile int turn = 0; turn < 100000; turn++) {}

static void *in_thread(void *unused) {
    SPIN(200); // @thread
    return unused;
}

static void computing(void) {
    pthread_t thread;
    SPIN(200); // @main
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    SPIN(200); // @after
    CHECK(pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (child == 0) {
        SPIN(200); // @child
        _exit(0);
    }
    reap(child);
}

static void in_calls(void) {
    static char buffer[1 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    FILE *stream = fopen("/dev/null", "w");
    FOR_CPU(200) CHECK(read(fd, buffer, sizeof buffer) > 0);
    FOR_CPU(200) for (int at = 0; at < 100; at++) fprintf(stream, "%.200f\n", at / 3.0); // @format
}

static char *map(const char *name) {
    int fd = create(name);
    CHECK(ftruncate(fd, BYTES) == 0);
    char *start = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(start != MAP_FAILED && close(fd) == 0 && madvise(start, BYTES, MADV_RANDOM) == 0);
    return start;
}

#define EACH_PAGE(start) for (long at = (madvise((char *)start, BYTES, MADV_DONTNEED), 0); at < BYTES; at += 65536)

static void faulting(void) {
    volatile char *first = map("first"), *second = map("second");
    FOR_CPU(200) EACH_PAGE(first) first[at]; // @first
    // It keeps its file when it moves.
    char *heap = guarded_stack(BYTES);
    second = mremap((char *)second, BYTES, BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, guarded_stack(BYTES));
    FOR_CPU(200) EACH_PAGE(second) second[at]; // @second
    // These faults are the heap's, though a register points into a file.
    FOR_CPU(200) EACH_PAGE(heap) heap[at] = second[at]; // @heap
    CHECK(munmap((char *)first, BYTES) == 0);
    CHECK(mmap((char *)first, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == first);
    FOR_CPU(200) EACH_PAGE(first) first[at] = 1; // @reused
}

int main(int count, char **words) {
    if (!strcmp(words[1], "computing")) computing();
    if (!strcmp(words[1], "calls")) in_calls();
    if (!strcmp(words[1], "faulting")) faulting();
}
