// Makes many short threads or processes, 50 at a time. Each stores its thread id in its own slot.
#include "common.h"

static int file;

static void *sign(void *slot) {
    uint32_t id = gettid();
    CHECK(pwrite(file, &id, 4, 4 * (long)slot) == 4);
    return NULL;
}

int main(int, char **words) {
    file = create("ids", 0);
    for (long first = 0; first < atol(words[2]); first += 50) {
        pthread_t threads[50];
        pid_t children[50];
        for (long index = 0; index < 50; index++) {
            void *slot = (void *)(first + index);
            if (is(words[1], "threads")) CHECK(!pthread_create(&threads[index], NULL, sign, slot));
            else if (!(children[index] = fork())) sign(slot), _exit((long)slot % 100);
        }
        for (int index = 0; index < 50; index++) {
            if (is(words[1], "threads")) pthread_join(threads[index], NULL);
            else reap(children[index]);
        }
    }
    return 0;
}
