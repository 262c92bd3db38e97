/* Writes, and forks a child that writes, while another thread holds the lock on the loader's list.
   Before glibc 2.35 every thread that throws an exception holds it for a moment. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t inside;

static int stay(struct dl_phdr_info *info, size_t size, void *data) {
    pthread_barrier_wait(&inside);
    return pause();
}

static void *hold(void *unused) { return (void *)(long)dl_iterate_phdr(stay, NULL); }

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&inside, NULL, 2);
    pthread_create(&thread, NULL, hold, NULL);
    pthread_barrier_wait(&inside);
    int fd = open("out", O_WRONLY | O_CREAT, 0600), status;
    if (fork() == 0) _exit(write(fd, "child", 5) != 5); // @write
    wait(&status);
    _exit(status != 0);
}
