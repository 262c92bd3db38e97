// A thread writes a byte at a time. The main thread waits for it, or has spent that time elsewhere.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_int is_done;

static void *write_bytes(void *unused) {
    int fd = open("out", O_WRONLY | O_CREAT | O_APPEND, 0644);
    for (int n = 0; n < 200000 && write(fd, "x", 1) == 1; n++)
        ;
    is_done = 1;
    return unused;
}

int main(int argc, char **argv) {
    pthread_t writer;
    pthread_create(&writer, NULL, write_bytes, NULL);
    if (strcmp(argv[argc - 1], "waits") == 0)
        pthread_join(writer, NULL);
    while (!is_done)
        ;
}
