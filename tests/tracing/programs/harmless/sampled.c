// Things that a sampling signal could upset. Each runs for many ticks of CPU time, and checks itself.
#include "check.h"
#include <aio.h>
#include <execinfo.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>
#include <ucontext.h>

#define MILLISECONDS 150

static long cpu_ms(void) {
    struct timespec now;
    CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now) == 0);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_CPU(ms) for (long end = cpu_ms() + (ms); cpu_ms() < end;)

static void burn(long ms) {
    FOR_CPU(ms) {
        errno = EDOM;
        for (volatile int turn = 0; turn < 100000; turn++) {}
        CHECK(errno == EDOM);
    }
}

static void *burner(void *result) {
    burn(MILLISECONDS);
    return result;
}

static void in_thread(void *(*run)(void *)) {
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, run, run) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == run);
}

// None of these is restarted after a handler. They spend their time in the kernel, where ticks land.
static void *blocking_calls(void *result) {
    int epoll = epoll_create1(0);
    sem_t never;
    sigset_t none, one;
    CHECK(sem_init(&never, 0, 0) == 0 && !sigemptyset(&none) && !sigemptyset(&one) && !sigaddset(&one, SIGUSR1));
    FOR_CPU(MILLISECONDS) {
        struct timespec moment = {0, 1000};
        struct epoll_event event;
        CHECK(nanosleep(&moment, NULL) == 0);
        CHECK(ppoll(NULL, 0, &moment, &none) == 0);
        CHECK(pselect(0, NULL, NULL, NULL, &moment, &none) == 0);
        CHECK(epoll_pwait(epoll, &event, 1, 0, &none) == 0);
        CHECK(sigtimedwait(&one, NULL, &moment) == -1 && errno == EAGAIN);
        CHECK(sem_timedwait(&never, &moment) == -1 && errno == ETIMEDOUT);
    }
    return result;
}

static void calls(void) {
    blocking_calls(NULL);
    in_thread(blocking_calls);
}

// Uses no stack beyond its return address.
static void spin(void) {
    for (long turn = 0; turn < 10000000; turn++) __asm__ volatile("");
}

static void tiny_stack(void) {
    static ucontext_t outer, inner;
    char *stack = guarded_stack(4096);
    FOR_CPU(MILLISECONDS) {
        CHECK(getcontext(&inner) == 0);
        inner.uc_stack = (stack_t){stack, 0, 128};
        inner.uc_link = &outer;
        makecontext(&inner, spin, 0);
        CHECK(swapcontext(&outer, &inner) == 0);
    }
}

static void *no_signal_stack(void *result) {
    stack_t stack, own = {guarded_stack(65536), 0, 65536}, off = {NULL, SS_DISABLE, 0};
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE && !stack.ss_sp && !stack.ss_size);
    CHECK(syscall(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(&own, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    burn(MILLISECONDS / 3);
    CHECK(sigaltstack(&off, &stack) == 0 && stack.ss_sp == own.ss_sp && stack.ss_size == own.ss_size);
    CHECK(munmap(own.ss_sp, own.ss_size) == 0);
    tiny_stack();
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    return result;
}

static void own_signal_stacks(void) {
    no_signal_stack(NULL);
    in_thread(no_signal_stack);
}

static char *stack_floor;

// Leaves too little of its stack for another signal.
static void fill_stack(int number) {
    volatile char *rest = __builtin_alloca((char *)&number - stack_floor - 1024);
    rest[0] = 0;
    burn(MILLISECONDS);
}

static char *map_stack(size_t bytes) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
}

static void full_signal_stack(void) {
    stack_t stack = {stack_floor = map_stack(65536), 0, 65536};
    burn(1); // Binds its functions, which takes stack.
    CHECK(sigaltstack(&stack, NULL) == 0);
    on_signal(SIGUSR1, fill_stack, SA_ONSTACK);
    CHECK(raise(SIGUSR1) == 0);
}

static void use_much_stack(int number) {
    volatile char much[512 << 10];
    for (size_t at = 0; at < sizeof much; at++) much[at] = number;
}

static void handler_without_its_stack(void) {
    on_signal(SIGUSR1, use_much_stack, SA_ONSTACK);
    struct sigaction action;
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_flags & SA_ONSTACK);
    CHECK(raise(SIGUSR1) == 0);
    burn(MILLISECONDS);
}

__attribute__((noinline)) static void register_local_stack(void) {
    char local[65536];
    CHECK(sigaltstack(&(stack_t){local, 0, sizeof local}, NULL) == 0);
}

__attribute__((noinline)) static void keep_a_pattern(void) {
    volatile char pattern[70000];
    memset((char *)pattern, 7, sizeof pattern);
    burn(MILLISECONDS);
    for (size_t at = 0; at < sizeof pattern; at++) CHECK(pattern[at] == 7);
}

static void *stale_stacks(void *result) {
    stack_t stack = {map_stack(65536), 0, 65536};
    CHECK(sigaltstack(&stack, NULL) == 0 && munmap(stack.ss_sp, stack.ss_size) == 0);
    burn(MILLISECONDS);
    register_local_stack();
    keep_a_pattern();
    return result;
}

static void stale_signal_stacks(void) {
    stale_stacks(NULL);
    in_thread(stale_stacks);
}

static void *register_shared_stack(void *result) {
    static char shared[65536];
    CHECK(sigaltstack(&(stack_t){shared, 0, sizeof shared}, NULL) == 0);
    burn(MILLISECONDS);
    for (size_t at = 0; at < sizeof shared; at++) CHECK(((volatile char *)shared)[at] == 0);
    return result;
}

static void shared_and_freed_stacks(void) {
    register_shared_stack(NULL);
    in_thread(register_shared_stack);
    stack_t stack = {malloc(1 << 20), 0, 1 << 20};
    CHECK(sigaltstack(&stack, NULL) == 0);
    free(stack.ss_sp);
    burn(MILLISECONDS);
}

static void *raise_one(void *result) {
    CHECK(raise(SIGUSR1) == 0);
    return burner(result);
}

static void thread_without_a_stack(void) {
    use_signal_stack(4 << 20);
    on_signal(SIGUSR1, use_much_stack, SA_ONSTACK);
    in_thread(raise_one);
}

static volatile sig_atomic_t signals[65];
static pid_t working;

static void count(int number) {
    CHECK(number != SIGPROF || gettid() == working);
    signals[number]++;
}

static void *sleep_on(void *unused) {
    sigset_t profiling;
    CHECK(!sigemptyset(&profiling) && !sigaddset(&profiling, SIGPROF) && !pthread_sigmask(SIG_BLOCK, &profiling, NULL));
    sem_post(unused);
    for (;;) pause();
    return NULL;
}

static void own_timers(void) {
    timer_t timer;
    pthread_t thread;
    sem_t started;
    working = gettid();
    CHECK(!sem_init(&started, 0, 0) && !pthread_create(&thread, NULL, sleep_on, &started) && !sem_wait(&started));
    for (int number = 1; number <= SIGRTMAX; number++) signal(number, count);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 0}, {0, 20000000}}, NULL) == 0);
    burn(MILLISECONDS);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
    while (signals[SIGPROF] < 20) spin();
    for (int number = 1; number <= SIGRTMAX; number++) CHECK(number == SIGPROF || signals[number] == (number == SIGRTMIN));
}

static void all_blocked(void) {
    sigset_t all, pending;
    CHECK(sigfillset(&all) == 0 && sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    burn(MILLISECONDS);
    CHECK(sigpending(&pending) == 0 && *(long *)&pending == 0);
    CHECK(sigtimedwait(&all, NULL, &(struct timespec){0, 0}) == -1 && errno == EAGAIN);
}

static jmp_buf back;

static void jump_back(int number) { _longjmp(back, number); }

static void *set_ids(void *result) {
    FOR_CPU(MILLISECONDS) CHECK(setgid(getgid()) == 0);
    return result;
}

// Every thread must answer glibc's signal, even one that has left a handler sideways.
static void changing_ids(void) {
    on_signal(SIGUSR1, jump_back, SA_ONSTACK);
    if (!_setjmp(back)) raise(SIGUSR1);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, set_ids, NULL) == 0);
    burn(MILLISECONDS);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void changing_ids_with_a_signal_stack(void) {
    use_signal_stack(65536);
    changing_ids();
}

static void *spin_until_cancelled(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;) spin();
    return unused;
}

static void *wait_until_cancelled(void *unused) {
    static sem_t never;
    poll(NULL, 0, 1);
    sem_wait(&never);
    return unused;
}

static void cancelling(void) {
    for (int turn = 0; turn < 30; turn++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, NULL, turn % 2 ? spin_until_cancelled : wait_until_cancelled, NULL) == 0);
        burn(5);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
}

static void *print_depth(void *result) {
    void *frames[16];
    printf("%d frames\n", backtrace(frames, 16));
    return result;
}

static void *nothing(void *result) { return result; }

static void many_threads(void) {
    in_thread(print_depth);
    for (int turn = 0; turn < 3000; turn++) in_thread(nothing);
    in_thread(burner);
    FILE *timers = fopen("/proc/self/timers", "r");
    int count = 0;
    for (char line[100]; timers && fgets(line, sizeof line, timers);) count += !strncmp(line, "ID:", 3);
    CHECK(count <= 1);
}

static void children(void) {
    for (int turn = 0; turn < 30; turn++) {
        pid_t child = turn % 2 ? fork() : vfork();
        if (child == 0) {
            burn(5);
            execlp("true", "true", NULL);
            _exit(1);
        }
        reap(child);
        burn(2);
    }
}

static void unloading(void) {
    extern void *dlopen(const char *, int), *dlsym(void *, const char *);
    extern int dlclose(void *);
    FOR_CPU(MILLISECONDS) {
        void *library = dlopen("libm.so.6", 2);
        double (*cosine)(double) = dlsym(library, "cos");
        for (int turn = 0; turn < 5000; turn++) CHECK(cosine(turn) <= 1);
        CHECK(dlclose(library) == 0);
    }
}

// Code with no unwind table, with a wrong one, and with rubbish for a stack pointer.
void lying(long sp, long turns), bare(long sp, long turns);
#ifdef __x86_64__
__asm__("lying: .cfi_startproc; nop; .cfi_def_cfa_offset 24; mov %rsp, %rax; mov %rdi, %rsp\n"
        "1: dec %rsi; jnz 1b; mov %rax, %rsp; ret; .cfi_endproc\n"
        "bare: mov %rsp, %rax; mov %rdi, %rsp; 1: dec %rsi; jnz 1b; mov %rax, %rsp; ret");
static const unsigned char loop[] = {0x48, 0xff, 0xce, 0x75, 0xfb, 0xc3};
#else
__asm__("lying: .cfi_startproc; nop; .cfi_def_cfa_offset 24; .cfi_offset x30, -8; mov x2, sp; mov sp, x0\n"
        "1: subs x1, x1, 1; b.ne 1b; mov sp, x2; ret; .cfi_endproc\n"
        "bare: mov x2, sp; mov sp, x0; 1: subs x1, x1, 1; b.ne 1b; mov sp, x2; ret");
static const unsigned loop[] = {0xf1000421, 0x54ffffe1, 0xd65f03c0};
#endif

static void wild_code(void) {
    char *page = guarded_stack(4096);
    void (*generated)(long, long) = mmap(NULL, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(generated, loop, sizeof loop);
    __builtin___clear_cache(generated, (char *)generated + sizeof loop);
    for (int at = 0; at < 512; at++) ((char **)page)[at] = (char *)lying + 8;
    long places[] = {0, 3, -8, 1L << 47, (long)page - 4096, (long)page + 2048, (long)page + 4088};
    FOR_CPU(2 * MILLISECONDS) for (int at = 0; at < 7; at++) {
        lying(places[at], 3000000);
        bare(places[at], 1000000);
        generated(0, 1000000);
    }
}

// libc starts this thread itself, and installs its own handler for it.
static void background_io(void) {
    struct aiocb request = {.aio_fildes = create("file"), .aio_buf = "x", .aio_nbytes = 1};
    CHECK(aio_write(&request) == 0);
    while (aio_error(&request) == EINPROGRESS) spin();
    CHECK(aio_return(&request) == 1);
    burn(2 * MILLISECONDS);
}

static void raw_reset(void) {
    long default_action[4] = {0};
    for (int number = 1; number <= 64; number++) syscall(SYS_rt_sigaction, number, default_action, NULL, 8);
    burn(MILLISECONDS);
}

static char **arguments;

// The parent may have left the signal ignored, so the program starts again without that.
static void killed(void) {
    if (!getenv("AGAIN")) {
        raw_reset();
        CHECK(setenv("AGAIN", "1", 1) == 0 && execv(arguments[0], arguments) == 0);
    }
    pid_t child = fork();
    if (child == 0) burn(20), kill(getpid(), 33), _exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == 33);
}

int main(int count, char **words) {
    arguments = words;
#define CASE(name) if (count == 2 && !strcmp(words[1], #name)) return name(), 0;
    CASE(calls) CASE(tiny_stack) CASE(own_signal_stacks) CASE(full_signal_stack)
    CASE(shared_and_freed_stacks) CASE(thread_without_a_stack) CASE(handler_without_its_stack) CASE(stale_signal_stacks)
    CASE(own_timers) CASE(all_blocked) CASE(changing_ids) CASE(cancelling) CASE(many_threads)
    CASE(children) CASE(unloading) CASE(wild_code)
    CASE(background_io) CASE(raw_reset) CASE(killed) CASE(changing_ids_with_a_signal_stack)
    return 2;
}
