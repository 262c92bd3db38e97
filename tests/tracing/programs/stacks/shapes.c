// Call paths that a remembered stack could be mistaken for. Each runs several times, in turn.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "mark.h"

enum { INLINED, LEFT, RIGHT, SMALL_ALLOCA, LARGE_ALLOCA, CALLBACK, SIGNAL, THREAD, RECURSION = 100 };

static int fd;

FRAME static void leaf(int offset) {
    MARK(fd, offset); // @leaf
}

static inline __attribute__((always_inline)) void inner(void) {
    MARK(fd, INLINED); // @inner
}

static inline __attribute__((always_inline)) void outer(void) {
    inner(); // @outer
}

FRAME static void left(void) {
    leaf(LEFT); RETURN_HERE; // @left
}

FRAME static void right(void) {
    leaf(RIGHT); RETURN_HERE; // @right
}

FRAME static void descend(int depth, int offset) {
    if (depth > 0) {
        descend(depth - 1, offset); RETURN_HERE; // @descend
    } else {
        leaf(offset); RETURN_HERE; // @bottom
    }
}

// Both paths reach `leaf` with the same stack pointer, and the shorter one leaves the longer one's
// return addresses intact inside its allocation.
FRAME static void padded(char *floor, int offset) {
    char *room = alloca((char *)__builtin_frame_address(0) - floor);
    __asm__ volatile("" : : "r"(room));
    leaf(offset); RETURN_HERE; // @padded
}

FRAME static void detour(char *floor) {
    volatile char space[256];
    space[0] = 0;
    padded(floor, SMALL_ALLOCA); RETURN_HERE; // @detour
}

static int compare(const void *first, const void *second) {
    leaf(CALLBACK); // @compare
    return 0;
}

static void handle(int signal) {
    leaf(SIGNAL); RETURN_HERE; // @handle
}

static void *work(void *unused) {
    leaf(THREAD); // @work
    return NULL;
}

int main(void) {
    fd = creat("marks", 0600);
    signal(SIGUSR1, handle);
    char *floor = (char *)__builtin_frame_address(0) - 4096, pair[2] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        outer(); // @call_outer
        left(); // @call_left
        right(); // @call_right
        detour(floor); // @call_detour
        padded(floor, LARGE_ALLOCA); // @call_padded
        qsort(pair, 2, 1, compare); // @call_qsort
        raise(SIGUSR1); // @call_raise
        for (int depth = 0; depth < DEPTHS; depth++) {
            descend(depth, RECURSION + depth); // @call_descend
        }
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
