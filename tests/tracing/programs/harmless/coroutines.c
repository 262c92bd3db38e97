// Coroutines that move between threads, and whose stacks are unmapped while they are suspended.
#include "check.h"
#include <ucontext.h>

enum { COUNT = 50, BYTES = 32768 };
static ucontext_t scheduler, tasks[COUNT];
static int fd, limited, running;

static void task(void) {
    for (;;) {
        put(fd, 1); // @task
        swapcontext(&tasks[running], &scheduler);
    }
}

// Its write raises SIGXFSZ, so it is suspended in the middle of a recorded call.
static void doomed(void) { CHECK(pwrite(limited, "x", 1, 1L << 40) == -2); }
static void suspend(int unused) { swapcontext(&tasks[running], &scheduler); }

static void *run_all(void *unused) {
    for (running = 0; running < COUNT; running++) swapcontext(&scheduler, &tasks[running]);
    return unused;
}

static void make_all(void (*body)(void)) {
    for (int i = 0; i < COUNT; i++) {
        if (tasks[i].uc_stack.ss_sp) CHECK(munmap(tasks[i].uc_stack.ss_sp, BYTES) == 0);
        getcontext(&tasks[i]);
        tasks[i].uc_stack = (stack_t){guarded_stack(BYTES), 0, BYTES};
        makecontext(&tasks[i], body, 0);
    }
}

int main(void) {
    fd = create("file");
    limited = open("limited", O_WRONLY | O_CREAT, 0666);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1L << 39, 1L << 39}) == 0);
    on_signal(SIGXFSZ, suspend, 0);
    for (int round = 0; round < 4; round++) {
        pthread_t thread;
        make_all(task);
        run_all(NULL);
        CHECK(pthread_create(&thread, NULL, run_all, NULL) == 0 && pthread_join(thread, NULL) == 0);
        make_all(doomed);
        run_all(NULL);
    }
    return 0;
}
