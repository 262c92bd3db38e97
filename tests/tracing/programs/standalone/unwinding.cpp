// Signal handlers that throw through recorded calls, list their callers, and jump out.
#include "../harmless/check.h"
#include <execinfo.h>
#include <setjmp.h>

static int sink;
static volatile int seen, cut;
static void *volatile outermost;

static void raise_error(int) { throw 7; }

static void *last_caller() {
    void *callers[64];
    return callers[backtrace(callers, 64) - 1];
}

static void list_callers(int) { seen = seen + 1, cut = cut + (last_caller() != outermost); }

struct Guard {
    ~Guard() { append("destructors", 1); }
};

// The values are in registers that the unwinder must give back.
__attribute__((noipa)) static void throw_through(int fd, long a, long b, long c, long d, long e) {
    char byte;
    try {
        Guard guard;
        CHECK((fd == -1 ? open("unread", O_WRONLY) : fd == sink ? write(fd, "x", 1) : read(fd, &byte, 1)) == -2);
    } catch (int) {
        CHECK(a == 1 && b == 2 && c == 3 && d == 4 && e == 5);
    }
}

static void once_in(long microseconds) {
    struct itimerval timer = {{0, 0}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

// The signal must find the thread in its call, and not in the code around it.
static void *interrupt(void *thread) {
    for (char state[16] = ""; state[0] != '0' && strncmp(state, "257", 3) != 0; usleep(200)) {
        int fd = open("/proc/self/syscall", O_RDONLY);
        CHECK(read(fd, state, 15) > 0 && close(fd) == 0);
        state[0] = state[0] == '0' && state[1] != ' ' ? 'r' : state[0];
    }
    CHECK(pthread_kill((pthread_t)thread, SIGUSR1) == 0);
    return nullptr;
}

static sigjmp_buf back;
static void jump_back(int) { siglongjmp(back, 1); }

int main() {
    int ends[2];
    CHECK(mkfifo("fifo", 0600) == 0 && mkfifo("unread", 0600) == 0 && pipe(ends) == 0);
    int fifo = open("fifo", O_RDWR);
    CHECK(close(ends[0]) == 0);
    sink = ends[1];
    use_signal_stack(1 << 16);
    for (int flags : (int[]){0, SA_RESTART, SA_ONSTACK, SA_SIGINFO}) {
        struct sigaction action = {}, old;
        action.sa_handler = raise_error, action.sa_flags = flags | SA_NODEFER;
        CHECK(sigaction(SIGPIPE, &action, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
        CHECK(sigaction(SIGPIPE, NULL, &old) == 0 && old.sa_handler == raise_error);
        throw_through(sink, 1, 2, 3, 4, 5);
        for (int fd : (int[]){fifo, -1}) {
            pthread_t thread;
            CHECK(pthread_create(&thread, nullptr, interrupt, (void *)pthread_self()) == 0);
            throw_through(fd, 1, 2, 3, 4, 5);
            CHECK(pthread_join(thread, nullptr) == 0);
        }
    }

    // Two timers reach every instruction, also those on the way into and out of the other's handler.
    outermost = last_caller();
    struct sigaction action = {};
    action.sa_handler = list_callers, action.sa_flags = SA_RESTART;
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    struct sigevent event = {};
    struct itimerspec often = {{0, 170000}, {0, 170000}};
    timer_t timer;
    event.sigev_signo = SIGUSR1;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &often, NULL) == 0);
    int null = open("/dev/null", O_WRONLY), counted = create("counted");
    tick_every(130);
    for (put(counted, 5000); seen < 5000;) put(null, 1);
    tick_every(0);
    CHECK(timer_delete(timer) == 0 && cut == 0);

    static int jumps;
    on_signal(SIGALRM, jump_back, 0);
    for (sigsetjmp(back, 1); jumps++ < 500;)
        for (once_in(50);;) put(null, 1);
    append("after", 100);
    return 0;
}
