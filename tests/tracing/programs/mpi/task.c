/* task NAME [hold]: a task that uses no MPI. It writes one byte to the file NAME. With `hold` it then
 * makes NAME.ready, and waits for the file `resume`, adding a byte to NAME.signals for each SIGUSR1. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int create(const char *name, const char *suffix) {
    char path[256];
    snprintf(path, sizeof path, "%s%s", name, suffix);
    return open(path, O_CREAT | O_WRONLY | O_APPEND, 0600);
}

static int signals;

static void on_signal(int number) {
    if (write(signals, "!", 1) != 1) abort();
}

int main(int argc, char **argv) {
    if (write(create(argv[1], ""), "x", 1) != 1) return 1; // @write
    if (argc == 2) return 0;
    signals = create(argv[1], ".signals");
    signal(SIGUSR1, on_signal);
    create(argv[1], ".ready");
    while (access("resume", F_OK) != 0) usleep(20000);
    return 0;
}
