// Every shape of call, each for the first time, on the smallest stacks that programs use.
#include "check.h"
#include <dirent.h>
#include <limits.h>
#include <sys/sendfile.h>

static void work(void) {
    struct stat attributes;
    off_t start = 0;
    // Enough to fill several segments.
    append("file", 3000);
    int fd = open("file", O_RDONLY), sink = open("/dev/null", O_WRONLY);
    CHECK(sendfile(sink, fd, &start, 1) == 1 && fstat(dup(fd), &attributes) == 0);
    CHECK(stat("file", &attributes) == 0 && rename("file", "file") == 0);
    CHECK(syscall(SYS_openat, AT_FDCWD, "file", O_RDONLY) >= 0 && syscall(SYS_fsync, 999) == -1);
    CHECK(fstat(0, &attributes) == 0);
    pid_t child = _Fork();
    if (child == 0) execl("/bin/true", "true", NULL), _exit(1);
    reap(child);
}

static void *thread_work(void *unused) {
    FILE *stream = fopen("stream", "w");
    CHECK(fprintf(stream, "%d", 1) == 1 && fclose(stream) == 0);
    return work(), unused;
}

static void handler(int unused) { work(); }

int main(int argc, char **argv) {
    if (strcmp(argv[1], "thread") == 0) {
        pthread_t thread;
        pthread_attr_t small;
        pthread_attr_init(&small);
        CHECK(pthread_attr_setstacksize(&small, STACK_OF_AT_LEAST(16384)) == 0);
        CHECK(pthread_create(&thread, &small, thread_work, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    } else {
        use_signal_stack(8192);
        on_signal(SIGUSR1, handler, SA_ONSTACK);
        raise(SIGUSR1);
    }
    return 0;
}
