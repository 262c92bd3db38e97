// Two threads count in one cache line, and the first then chases pointers through a large array.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { TURNS = 2000, STEPS = 3000, SLOTS = 1 << 22 };

static long shared __attribute__((aligned(64)));
static volatile unsigned slots[SLOTS];

static void *count(void *unused) {
    for (int turn = 0; turn < TURNS; turn++) {
        __atomic_fetch_add(&shared, 1, __ATOMIC_SEQ_CST); // @count
    }
    return unused;
}

static void *count_and_chase(void *unused) {
    count(unused);
    unsigned at = 1;
    for (int step = 0; step < STEPS; step++) {
        at = (at * 1664525 + 1013904223 + slots[at]) % SLOTS; // @chase
    }
    return (void *)(long)at;
}

int main(int argc, char **argv) {
    pthread_t first, second;
    pthread_create(&first, NULL, count_and_chase, NULL);
    pthread_create(&second, NULL, count, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("counted %ld\n", shared);
    return argc > 1 ? atoi(argv[1]) : 0;
}
