// Dependent loads of scattered lines. With an argument, each is prefetched early, by an index that
// comes from memory. It also gives the kernel a wild pointer, which the tracer must survive.
#include <fcntl.h>

enum { LOADS = 4000, AHEAD = 16 };

static long cells[1 << 22];
static unsigned places[LOADS + AHEAD];

int main(int argc, char **argv) {
    long zero = 0;
    for (unsigned i = 0; i < LOADS + AHEAD; i++)
        places[i] = i * 2654435761u >> 10;
    for (int i = 0; i < LOADS; i++) {
        if (argc > 1)
            __builtin_prefetch(&cells[places[i + AHEAD]]);
        zero = ((volatile long *)cells)[places[i] + zero];
    }
    return open((char *)8, O_RDONLY) != -1;
}
