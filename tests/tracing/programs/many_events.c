// THREADS threads each write one byte WRITES times to a file of their own.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *work(void *number) {
    char name[32];
    sprintf(name, "thread-%ld", (long)number);
    int fd = creat(name, 0600);
    for (int index = 0; index < WRITES; index += 2) {
        if (write(fd, "x", 1) != 1) _exit(1); // @write
        if (pwrite(fd, "y", 1, index) != 1) _exit(1); // @pwrite
    }
    close(fd);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    for (long index = 0; index < THREADS; index++) pthread_create(&threads[index], NULL, work, (void *)index);
    for (long index = 0; index < THREADS; index++) pthread_join(threads[index], NULL);
    return 0;
}
