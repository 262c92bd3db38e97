// Writes on two threads, leaves bytes in a stream's buffer, and ends in the way named.
#include "common.h"

static int file;
static pthread_barrier_t written;

static void *fill(void *half) {
    for (long index = 0; index < 2000; index++) CHECK(pwrite(file, "x", 1, 2000 * (long)half + index) == 1);
    pthread_barrier_wait(&written);
    while (half) pause();
    return NULL;
}

int main(int, char **words) {
    char *way = words[1];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGINT, SIG_DFL);
    file = create("data", O_TRUNC);
    fputs("buffered", fopen("stream", "w"));
    pthread_t thread;
    pthread_barrier_init(&written, NULL, 2);
    CHECK(!pthread_create(&thread, NULL, fill, (void *)1));
    fill(NULL);
    if (is(way, "kill")) kill(getpid(), SIGKILL);
    if (is(way, "crash")) *(volatile int *)(long)file = 0;
    if (is(way, "abort")) abort();
    if (is(way, "_exit")) _exit(3);
    if (is(way, "quick_exit")) quick_exit(3);
    if (is(way, "exec")) execlp("sh", "sh", "-c", "exit 3", NULL);
    if (is(way, "exit")) exit(3);
    dprintf(create("../pids", 0), "%d", getppid());
    announce("../waiting");
    await("../never");
}
