// Computes for a time at the bottom of a deep stack, and prints that time. Pauses, as for a sample or
// for another process, do not count towards it.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// No turn of the loop takes this long by itself.
#define PAUSE_NS 2000

static long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

__attribute__((noinline)) static long descend(int depth, long ns) {
    if (depth > 0) {
        volatile long worked = descend(depth - 1, ns);
        return worked;
    }
    long worked = 0;
    for (long last = now(CLOCK_MONOTONIC), next; worked < ns; last = next) {
        next = now(CLOCK_MONOTONIC);
        if (next - last < PAUSE_NS) worked += next - last;
    }
    return worked;
}

int main(int count, char **words) {
    long worked = descend(30, atol(words[1]) * 1000000);
    printf("{\"worked_ns\": %ld}\n", worked);
}
