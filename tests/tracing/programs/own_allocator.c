// An allocator that does I/O while it is busy, as real ones do when they start. It ends the
// program if it is entered again meanwhile, and counts its calls.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static __thread int busy;
static int calls;

static void enter(void) {
    if (busy++) _exit(9);
    calls++;
    int fd = open("heap", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(fd, "x", 1) != 1) _exit(8); // @write
    close(fd);
    busy--;
}

void *malloc(size_t size) { return enter(), __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return enter(), __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return enter(), __libc_realloc(old, size); }

static void *work(void *name) {
    FILE *file = fopen(name, "w");
    fprintf(file, "%s\n", (char *)name);
    fclose(file);
    return NULL;
}

int main(void) {
    pthread_t thread;
    work("first");
    pthread_create(&thread, NULL, work, "second");
    pthread_join(thread, NULL);
    fprintf(stderr, "%d\n", calls);
    return 0;
}
