// Runs itself again and again while its parent stops it, continues it and sends it counted signals.
#include "../harmless/check.h"

enum { LIVES = 60 };

static void count(int unused) { append("received", 1); }

static void set_mask(int how) {
    sigset_t counted;
    CHECK(sigemptyset(&counted) == 0 && sigaddset(&counted, SIGRTMAX) == 0);
    CHECK(sigprocmask(how, &counted, NULL) == 0);
}

static long size_of(const char *name) {
    struct stat file;
    return stat(name, &file) == 0 ? file.st_size : 0;
}

static void live(char **words) {
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);
    on_signal(SIGRTMAX, count, 0);
    set_mask(SIG_UNBLOCK);
    append("lives", 20);
    while (size_of("lives") == 20 * LIVES)
        if (size_of("sent") > 0) exit(size_of("sent") != size_of("received"));
        else usleep(1000);
    set_mask(SIG_BLOCK);
    signal(SIGCHLD, size_of("lives") % 40 ? SIG_IGN : SIG_DFL);
    CHECK(execl(words[0], words[0], "again", NULL) == 0);
}

int main(int words_count, char **words) {
    set_mask(SIG_BLOCK);
    pid_t child = words_count > 1 ? 0 : fork();
    if (child == 0) live(words);
    int sent = 0, status;
    for (; size_of("lives") < 20 * LIVES; usleep(200)) {
        CHECK(waitpid(child, &status, WNOHANG) == 0);
        sent += sigqueue(child, SIGRTMAX, (union sigval){0}) == 0;
        CHECK(kill(child, SIGWINCH) == 0);
        if (sent % 3) continue;
        CHECK(kill(child, SIGSTOP) == 0);
        // Some stops are over before they begin.
        if (sent % 2) CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
        CHECK(kill(child, SIGCONT) == 0);
    }
    append("sending", sent);
    CHECK(rename("sending", "sent") == 0);
    reap(child);
    return 0;
}
