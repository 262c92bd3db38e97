// Timer signals arrive while each call has a new stack, first on the thread's own stack and then
// inside a handler on an alternate one. Their handler must run just below the interrupted code.
#include "check.h"

static int fd;
static char *volatile outer;
static volatile int ticks, returns;

static void tick(int unused) {
    char here;
    CHECK(!outer || (&here < outer && outer - &here < 32768));
    ticks++;
}

// The bits of `path` choose between two call sites at each depth.
__attribute__((noinline)) static void descend(int depth, int path) {
    if (depth == 0) put(fd, 1);
    else if (path & 1) descend(depth - 1, path >> 1), returns += 1;
    else descend(depth - 1, path >> 1), returns *= 3;
}

static void work(int unused) {
    char here;
    outer = &here, ticks = 0;
    for (int path = 0; path < 2000 || ticks < 100; path++) descend(16, path);
    outer = NULL;
}

int main(void) {
    fd = create("file");
    on_signal(SIGALRM, tick, SA_ONSTACK);
    on_signal(SIGUSR1, work, SA_ONSTACK);
    tick_every(100);
    work(0);
    use_signal_stack(65536);
    raise(SIGUSR1);
    return 0;
}
