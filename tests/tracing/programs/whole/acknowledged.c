// Three writers, two threads and a child, make numbered writes. After each has returned, its number
// goes to standard output.
#include "common.h"

static int file;
static long each;

static void *writer(void *which) {
    for (long index = 0; index < each; index++) {
        uint32_t number = (long)which * each + index;
        CHECK(pwrite(file, "x", 1, number) == 1);
        CHECK(write(1, &number, 4) == 4);
    }
    return NULL;
}

int main(int, char **words) {
    each = atol(words[1]);
    file = create("data", 0);
    uint32_t pid = getpid();
    CHECK(write(1, &pid, 4) == 4);
    pid_t child = fork();
    if (!child) exit(writer((void *)2) != NULL);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, writer, (void *)1));
    writer(NULL);
    pthread_join(thread, NULL);
    return reap(child);
}
