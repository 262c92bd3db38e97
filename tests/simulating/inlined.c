// Spends its time in a function that is inlined from a header.
#include <unistd.h>

static inline void count(void);

void _start(void) {
    count();
    _exit(0);
}

#line 1 "helper.h"
static inline void count(void) {
    for (volatile int turn = 0; turn < 1000; turn++) {
    }
}
