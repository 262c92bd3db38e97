// Threads that share descriptors and streams, but no memory unless an argument asks for a race.
#include "check.h"
#include <dirent.h>

static int fd, is_racy, counter;
static FILE *shared;

static void *work(void *unused) {
    struct stat attributes;
    char byte;
    for (int turn = 0; turn < 3; turn++) {
        append("own", 200);
        put(fd, 1);
        CHECK(pread(fd, &byte, 1, 0) == 1 && lseek(fd, 0, SEEK_CUR) > 0);
        CHECK(stat("own", &attributes) == 0 && rename("own", "own") == 0);
        CHECK(close(dup2(fd, 100 + gettid() % 500)) == 0 && closedir(opendir(".")) == 0);
        CHECK(fputc('x', shared) == 'x' && fflush(shared) == 0 && printf("%d", turn) == 1);
        sched_yield();
    }
    if (is_racy) counter++; // @race
    return unused;
}

int main(int argc, char **argv) {
    is_racy = argc > 1;
    fd = create("shared"), shared = fopen("stream", "w");
    // Later threads carry on in the recorder's memory of earlier ones.
    for (int round = 0; round < 2; round++) {
        pthread_t threads[3];
        for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, work, NULL);
        for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    }
    return 0;
}
