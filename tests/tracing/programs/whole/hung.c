// Hangs three threads: in a lock, in an open and in a stream's read.
#include "common.h"
#include <sys/file.h>

static void *lock(void *) {
    flock(create("locked", 0), LOCK_EX); // @lock
    CHECK(0);
    return NULL;
}

static void *open_unwritten(void *) {
    open("unwritten", O_RDONLY); // @open
    CHECK(0);
    return NULL;
}

int main(void) {
    char line[8];
    pthread_t thread;
    CHECK(flock(create("locked", 0), LOCK_EX) == 0);
    CHECK(mkfifo("unwritten", 0600) == 0 && mkfifo("empty", 0600) == 0);
    dprintf(create("../pid", 0), "%d", getpid());
    announce("../started");
    pthread_create(&thread, NULL, lock, NULL);
    pthread_create(&thread, NULL, open_unwritten, NULL);
    CHECK(!fgets(line, sizeof line, fopen("empty", "r+"))); // @read
    return 1;
}
