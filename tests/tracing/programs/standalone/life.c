// What a static program may do and may ask about itself. It needs nothing that musl lacks.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), exit(1)))

extern char **environ;
static int out, ends[2];

static void describe(void) {
    char text[4096] = "";
    CHECK(readlink("/proc/self/exe", text, sizeof text - 1) > 0);
    printf("%s, pages of %lu\n", text, getauxval(AT_PAGESZ));
    for (char **entry = environ; *entry; entry++) puts(*entry);
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(text, sizeof text, status))
        if (strstr(text, "TracerPid") || strstr(text, "Pnd:") || strstr(text, "SigBlk"))
            fputs(text, stdout);
    CHECK(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
    printf("next descriptor %d\n", fileno(status));
}

static void *append(void *unused) {
    CHECK(write(out, "t", 1) == 1); // @thread
    return unused;
}

static void clean_up(void *name) { close(creat(name, 0666)); }

static void *wait_for_ever(void *name) {
    char byte;
    pthread_cleanup_push(clean_up, name);
    for (;;) CHECK(read(ends[0], &byte, 1) == 1);
    pthread_cleanup_pop(0);
}

static void *seek_for_ever(void *name) {
    char byte;
    pthread_cleanup_push(clean_up, name);
    for (;;) CHECK(pread(out, &byte, 1, 1 << 20) == 0);
    pthread_cleanup_pop(0);
}

static void cancel(void *(*work)(void *), char *name) {
    pthread_t thread;
    void *result;
    CHECK(!pthread_create(&thread, NULL, work, name));
    usleep(2000);
    CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED && !unlink(name));
}

static void reap(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **words) {
    if (count > 1) return describe(), 0;
    FILE *text = fopen("text", "w");
    fprintf(text, "%d words\n", count);
    CHECK(!fclose(text)); // @stream

    // Each thread is given the memory of the one before.
    out = open("threads", O_RDWR | O_CREAT, 0666);
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, append, NULL) && !pthread_join(thread, NULL));
    }
    CHECK(!pipe(ends));
    for (int round = 0; round < 10; round++) {
        cancel(wait_for_ever, "waiting");
        cancel(seek_for_ever, "busy");
    }

    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    char *again[] = {"another name", "describe", NULL}, *few[] = {"ONLY=this", NULL};
    pid_t child = fork();
    if (!child) _exit(write(creat("forked", 0666), "abc", 3) != 3 || execve(words[0], again, few));
    reap(child);
    if (!(child = vfork())) close(out), _exit(execve(words[0], again, few));
    reap(child);
    CHECK(!posix_spawn(&child, words[0], NULL, NULL, again, few));
    reap(child);
    CHECK(execve("text", again, few) == -1 && errno == EACCES);
    CHECK(write(out, "m", 1) == 1); // @main
}
