// A write raises a signal, whose handler writes by two functions.
#include "check.h"

static int handled;

static void handle(int unused) { CHECK(pwrite(handled, "x", 1, 0) == 1), put(handled, 1); }

int main(void) {
    int ends[2];
    handled = create("handled");
    on_signal(SIGPIPE, handle, 0);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) == -1);
    return 0;
}
