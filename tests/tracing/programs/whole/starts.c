// Starts a child in each way named on the command line. A child writes its pid and its parent's to
// a file named after the way, and exits with 7.
#include "common.h"
#include <sched.h>
#include <spawn.h>

static char *self;

static int mark(void *way) {
    char path[64], text[32];
    snprintf(path, sizeof path, "../%s.mark", (char *)way);
    int length = snprintf(text, sizeof text, "%d %d", getpid(), getppid());
    int fd = create(path, O_TRUNC);
    CHECK(write(fd, text, length) == length && close(fd) == 0);
    return 7;
}

static void become(char *way, char **words) {
    if (is(way, "execl")) execl(self, self, "child", way, NULL);
    if (is(way, "execlp")) execlp(self, self, "child", way, NULL);
    if (is(way, "execle")) execle(self, self, "child", way, NULL, environ);
    if (is(way, "execv")) execv(self, words);
    if (is(way, "execvp")) execvp(self, words);
    if (is(way, "execvpe")) execvpe(self, words, environ);
    if (is(way, "execve")) execve(self, words, environ);
    if (is(way, "execveat")) execveat(AT_FDCWD, self, words, environ, 0);
    if (is(way, "fexecve")) fexecve(open(self, O_RDONLY), words, environ ?: words + 3);
    if (is(way, "SYS_execve")) syscall(SYS_execve, self, words, environ);
    if (is(way, "SYS_execveat")) syscall(SYS_execveat, AT_FDCWD, self, words, environ, 0);
    CHECK(0);
}

static int start(char *way) {
    static char stack[1 << 18] __attribute__((aligned(16)));
    char *words[] = {self, "child", way, NULL}, command[4200], line[4200];
    snprintf(command, sizeof command, "exec '%s' child %s", self, way);
    pid_t child;
    if (is(way, "system")) return system(command);
    if (is(way, "popen")) {
        FILE *output = popen(command, "r");
        while (fgets(line, sizeof line, output)) dprintf(1, "%s", line);
        return pclose(output);
    }
    if (is(way, "posix_spawn")) CHECK(!posix_spawn(&child, self, NULL, NULL, words, environ));
    else if (is(way, "posix_spawnp")) CHECK(!posix_spawnp(&child, self, NULL, NULL, words, environ));
    else if (is(way, "clone")) child = clone(mark, stack + sizeof stack, SIGCHLD, way);
    else if (is(way, "clone_vm")) child = clone(mark, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, way);
    else if (is(way, "fork")) { if (!(child = fork())) exit(mark(way)); }
    else if (is(way, "_Fork")) { if (!(child = _Fork())) _exit(mark(way)); }
    else if (is(way, "SYS_fork")) { if (!(child = fork_by(syscall))) _exit(mark(way)); }
    else if (is(way, "vfork")) { if (!(child = vfork())) _exit(mark(way)); }
    else if (is(way, "vfork_execv")) { if (!(child = vfork())) become("execv", words); }
    else if (!(child = fork())) become(way, words);
    return reap(child);
}

int main(int count, char **words) {
    self = words[0];
    if (is(words[1], "child")) {
        for (char **entry = environ; *entry && !getenv("INHERITED"); entry++) printf("%s: %s\n", words[2], *entry);
        return mark(words[2]);
    }
    if (is(words[1], "inherited")) setenv("INHERITED", "", 1);
    else clearenv();
    if (is(words[1], "replaced")) setenv("LD_PRELOAD", "libm.so.6", 1), setenv("QUOTED", "it's $HOME", 1);
    for (int index = 2; index < count; index++) CHECK(start(words[index]) == 7 << 8);
    return 0;
}
