// Writes stamps, each with its thread's id and a count, so that the file shows where each one went.
#include "common.h"
#include <execinfo.h>
#include <liburing.h>
#include <sys/socket.h>
#include <wordexp.h>

static __thread uint32_t next[2];

static void *fresh_stamp(void) {
    if (next[0] != (uint32_t)gettid()) next[0] = gettid(), next[1] = 0;
    next[1]++;
    return next;
}

static void stamp(int fd) { CHECK(write(fd, fresh_stamp(), 8) == 8); }

static void in_turn(int first, int second) {
    for (int round = 0; round < 3; round++) stamp(first), stamp(second), stamp(second);
}

// Enough calls in a row that a shared position is followed in memory.
static void burst(int fd) {
    for (int index = 0; index < 1000; index++) stamp(fd);
}

static void *burst_on_stdout(void *) {
    return burst(1), NULL;
}

// Each kind of sharer takes a turn between two bursts on standard output.
static void bursts(const char *between) {
    int ends[2];
    char byte;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t partner = is(between, "partner") ? fork() : -1;
    if (partner == 0) {
        while (read(ends[1], &byte, 1) == 1 && byte) {
            burst(1);
            CHECK(write(ends[1], "x", 1) == 1);
        }
        _exit(0);
    }
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        if (is(between, "threads")) {
            pthread_create(&thread, NULL, burst_on_stdout, NULL), pthread_join(thread, NULL);
            unseen(SYS_lseek, 1, 80, SEEK_CUR);
            continue;
        }
        burst(1);
        if (is(between, "another_open")) stamp(open("data", O_WRONLY | O_APPEND));
        if (is(between, "duplicate")) burst(2);
        if (is(between, "seek")) lseek(2, 80, SEEK_CUR);
        if (is(between, "partner")) CHECK(write(ends[0], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
        if (is(between, "child")) CHECK(reap(fork() ?: (unseen(SYS_lseek, 1, 80, SEEK_CUR), _exit(0), 0)) == 0);
        if (is(between, "outsider")) unseen(SYS_lseek, 1, 80, SEEK_CUR);
    }
    if (is(between, "killed")) unseen(SYS_lseek, 1, 80, SEEK_CUR), stamp(1), raise(SIGKILL);
    if (partner > 0) CHECK(write(ends[0], "", 1) == 1 && reap(partner) == 0);
}

static int shared;
static char *way;

static void *compete(void *) {
    int fd = strstr(way, "own") ? create("data", O_APPEND) : shared;
    for (int index = 0; index < 5000; index++) stamp(fd);
    return NULL;
}

// Moves the position to and fro between two neighbouring places, from a thread or a process.
static void *disturb(void *stop) {
    for (long turn = 0; turn < 100000 && !*(volatile char *)stop; turn++) lseek(shared, 8 + 8 * (turn % 2), SEEK_SET);
    return NULL;
}

// Later stamps overwrite earlier ones here, so each is looked for at once. Prints where it went.
static void write_while_disturbed(int by_process) {
    char *stop = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(ftruncate(shared, 1 << 20) == 0);
    char *file = mmap(NULL, 1 << 20, PROT_READ, MAP_SHARED, shared, 0);
    pthread_t thread;
    if (!by_process) pthread_create(&thread, NULL, disturb, stop);
    else if (!fork()) {
        if (strstr(way, "program")) execl("/proc/self/exe", "offsets", "disturber", NULL);
        _exit(disturb(stop) != NULL);
    }
    while (strstr(way, "program") && access("disturbing", F_OK)) usleep(1000);
    for (int index = 0; index < 20000; index++) {
        stamp(shared);
        long offset = 0;
        while (memcmp(file + offset, next, 8)) offset += 8;
        printf("%ld\n", offset);
    }
    *stop = 1;
    by_process ? wait(NULL) : pthread_join(thread, NULL);
    exit(0);
}

int main(int, char **words) {
    way = words[1];
    if (is(way, "disturber")) return shared = 3, create("disturbing", 0), disturb(&(char){0}) != NULL;
    if (is(way, "bursts")) return bursts(words[2]), 0;
    if (is(way, "stdout")) return stamp(1), stamp(2), stamp(1), 0;
    int fd = shared = create("data", strstr(way, "append") ? O_APPEND : 0);
    stamp(fd);
    if (strstr(way, "racing")) {
        pthread_t threads[3];
        for (int index = 0; index < 3; index++) {
            if (strstr(way, "threads")) pthread_create(&threads[index], NULL, compete, NULL);
            else if (!fork()) _exit(compete(NULL) != NULL);
        }
        for (int index = 0; index < 3; index++) strstr(way, "threads") ? pthread_join(threads[index], NULL) : wait(NULL);
    } else if (strstr(way, "seeking")) {
        write_while_disturbed(strstr(way, "process") != NULL);
    } else if (is(way, "two_appenders")) {
        in_turn(fd, create("data", O_APPEND));
    } else if (is(way, "pwrite_append")) {
        CHECK(pwrite(fd, fresh_stamp(), 8, 0) == 8);
    } else if (is(way, "flag_set_later")) {
        CHECK(ftruncate(fd, 800) == 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    } else if (is(way, "two_opens")) {
        int other = create("data", 0);
        lseek(other, 4096, SEEK_SET);
        in_turn(fd, other);
    } else if (is(way, "duplicates")) {
        int copy = dup(fd);
        in_turn(fd, copy), in_turn(dup2(copy, 50), fcntl(fd, F_DUPFD, 60)), in_turn(dup3(fd, 70, 0), copy);
        close(copy);
    } else if (is(way, "duplicate_closed")) {
        int copy = dup(fd);
        stamp(copy), close(copy);
    } else if (is(way, "fork")) {
        if (!fork()) stamp(fd), stamp(fd), _exit(0);
        wait(NULL);
    } else if (strstr(way, "wordexp")) {
        wordexp_t result;
        if (strstr(way, "cleared")) clearenv();
        CHECK(fd == 3 && wordexp("$(printf noise >&3)", &result, 0) == 0);
    } else if (is(way, "sent")) {
        int ends[2];
        CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
        struct { struct cmsghdr header; int fd; } rights = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}, fd};
        struct msghdr message = {.msg_control = &rights, .msg_controllen = sizeof rights};
        CHECK(sendmsg(ends[0], &message, 0) == 0 && recvmsg(ends[1], &message, 0) == 0);
        in_turn(fd, rights.fd);
    } else if (is(way, "psiginfo")) {
        // libc writes to descriptor 2 by itself.
        dup2(fd, 2), close(fd), stamp(fd = 2);
        psiginfo(&(siginfo_t){.si_signo = SIGHUP}, "noise");
    } else if (is(way, "backtrace")) {
        backtrace_symbols_fd((void *[]){main}, 1, fd);
    } else if (is(way, "io_uring")) {
        struct io_uring ring;
        if (io_uring_queue_init(1, &ring, 0) == 0) {
            lseek(fd = create("data", 0), 8, SEEK_SET);
            io_uring_prep_write(io_uring_get_sqe(&ring), fd, "no stamp", 7, -1);
            CHECK(io_uring_submit_and_wait(&ring, 1) == 1);
        }
    } else {
        CHECK(0);
    }
    stamp(fd);
    return 0;
}
