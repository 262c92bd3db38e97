// A handler jumps out of whatever the program is doing, thousands of times.
#include "check.h"
#include <alloca.h>
#include <setjmp.h>

static sigjmp_buf back;
static int sink;

static void leave(int unused) { siglongjmp(back, 1); }

// Each write raises SIGXFSZ, nearer to the stack's base than the one before, so no later call
// overwrites the frames of one that was abandoned.
__attribute__((noinline)) static void abandon_at(int depth, int fd) {
    char *volatile gap = alloca(depth * 16384);
    CHECK(pwrite(fd, gap, 1, 1L << 40) == -2);
}

int main(void) {
    static int jumps, depth = 200, limited;
    sink = open("/dev/null", O_WRONLY);
    on_signal(SIGALRM, leave, 0);
    if (sigsetjmp(back, 1) == 0) tick_every(100);
    while (jumps++ < 5000) {
        struct stat unused;
        for (int calls = 0; calls < 50; calls++) put(sink, 1), stat(".", &unused);
        for (;;) pause();
    }
    tick_every(0);
    append("after_timer", 1000);

    limited = create("limited");
    CHECK(fcntl(limited, F_SETFL, 0) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1L << 39, 1L << 39}) == 0);
    on_signal(SIGXFSZ, leave, 0);
    sigsetjmp(back, 1);
    if (depth > 0) abandon_at(depth--, limited);
    append("after_descent", 1000);
    return 0;
}
