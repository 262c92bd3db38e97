// Spends its time in a function that is inlined from a header.
#include <unistd.h>

// Valgrind names only a program that has data.
static volatile int turn = 1;

static inline void count(void);

static void work(void) { count(); }

void _start(void) {
    work();
    _exit(0);
}

#line 1 "helper.h"
static inline void count(void) {
    while (turn < 1000)
        turn++;
}
