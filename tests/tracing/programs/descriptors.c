// Lists its open descriptors after I/O on two threads, and then uses every number it may have.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static int fd;

static void *fill(void *unused) {
    for (int index = 0; index < 50000; index++) {
        if (pwrite(fd, "x", 1, 0) != 1) _exit(1);
    }
    return NULL;
}

static void fill_on_two_threads(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fill, NULL);
    fill(NULL);
    pthread_join(thread, NULL);
}

int main(void) {
    printf("errno at the start: %d\n", errno);
    fd = creat("file", 0600);
    fill_on_two_threads();
    DIR *open_now = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(open_now));) puts(entry->d_name);
    closedir(open_now);

    setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32});
    int copies = 0;
    while (dup(fd) >= 0) copies++;
    printf("%d copies, errno %d\n", copies, errno);
    fill_on_two_threads();
    return 0;
}
