// A 10 kHz handler does I/O while the main thread does. An argument asks for an alternate stack.
#include "check.h"

static volatile sig_atomic_t ticks;
static int shared;

static void tick(int unused) {
    if (ticks == 3000) return;
    append("handler", 1);
    put(shared, 1);
    ticks++;
}

int main(int argc, char **argv) {
    shared = create("shared");
    if (argc > 1) use_signal_stack(65536);
    on_signal(SIGALRM, tick, argc > 1 ? SA_ONSTACK : 0);
    tick_every(100);
    for (int rounds = 0; ticks < 3000; rounds++) {
        if (rounds < 20000) put(shared, 4), append("main", 1);
    }
    tick_every(0);
    return 0;
}
