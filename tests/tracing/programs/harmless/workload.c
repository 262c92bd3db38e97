// Threads that allocate, write and map files, in two waves so that the second inherits the first's
// call buffers with no ordering that a race detector can see. Then a fork.
#include "check.h"

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) { return "exitcode=42"; }
#endif

static void *work(void *unused) {
    for (int round = 0; round < 20; round++) {
        char *volatile memory = malloc(round * 300000 + 1);
        memory[0] = 1;
        int fd = create("mapped");
        put(fd, 1);
        char *view = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
        CHECK(view != MAP_FAILED && view[0] == 'x' && munmap(view, 1) == 0 && close(fd) == 0);
        FILE *stream = fopen("stream", "a");
        CHECK(fprintf(stream, "%d", round % 10) == 1 && fclose(stream) == 0);
        free(memory);
    }
    return unused;
}

static void *wave(void *unused) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 2; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    return unused;
}

int main(int argc, char **argv) {
    pthread_t first;
    CHECK(pthread_create(&first, NULL, wave, NULL) == 0);
    usleep(100000);
    wave(NULL);
    CHECK(pthread_join(first, NULL) == 0);
    pid_t child = fork();
    if (child == 0) work(NULL), _exit(0);
    reap(child);
    if (argc > 1) {
        volatile char *volatile freed = malloc(1);
        free((void *)freed);
        return freed[0];
    }
    return 0;
}
