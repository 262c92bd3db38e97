// An allocator that reads a file while it holds its lock, first used before any constructor.
#include "check.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static int calls;

static void consult(void) {
    char byte;
    CHECK(pthread_mutex_lock(&lock) == 0);
    int fd = open("/dev/zero", O_RDONLY);
    CHECK(read(fd, &byte, 1) == 1 && close(fd) == 0); // @read
    calls++;
    pthread_mutex_unlock(&lock);
}

void *malloc(size_t size) { return consult(), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return consult(), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return consult(), __libc_realloc(old, size); }

static void earliest(void) { free(malloc(1)); } // @earliest
__attribute__((section(".preinit_array"), used)) static void (*const entry)(void) = earliest;

static void *work(void *unused) { return free(malloc(1)), unused; }

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    fprintf(stderr, "%d\n", calls);
    return 0;
}
