// folders START CHANGE: looks up many names from top/in, which is open or is the working folder, and
// more right after a change.
#include "common.h"
#include <fts.h>
#include <ftw.h>
#include <sched.h>

static int start = AT_FDCWD;

static void burst(const char *name) {
    for (int index = 0; index < 300; index++) CHECK(faccessat(start, name, F_OK, 0) == -1);
}

static int visit(const char *path, const struct stat *, int, struct FTW *) {
    if (is(path, "../in")) burst("after");
    return 0;
}

static void *wander(void *) {
    CHECK(unshare(CLONE_FS) == 0 && chdir("/") == 0);
    burst("elsewhere");
    return NULL;
}

int main(int, char **words) {
    const char *change = words[2];
    char from[4096], to[4096], byte;
    CHECK(mkdir("top", 0700) == 0 && mkdir("top/in", 0700) == 0 && realpath("top", from));
    snprintf(to, sizeof to, "%.*smoved", (int)strlen(from) - 3, from);
    int top = open("top", O_RDONLY), asks[2], answers[2];
    CHECK(pipe(asks) == 0 && pipe(answers) == 0);
    if (is(change, "outsider") && fork() == 0) {
        CHECK(read(asks[0], &byte, 1) == 1 && unseen_rename(from, to) == 0);
        _exit(write(answers[1], "x", 1) != 1);
    }
    if (is(words[1], "descriptor")) start = open("top/in", O_RDONLY);
    else CHECK(chdir("top/in") == 0);
    burst("before");

    pthread_t thread;
    if (is(change, "rename")) CHECK(rename(from, to) == 0);
    if (is(change, "inline")) CHECK(unseen_rename(from, to) == 0);
    if (is(change, "outsider")) CHECK(write(asks[1], "x", 1) == 1 && read(answers[0], &byte, 1) == 1);
    if (is(change, "chdir")) CHECK(chdir("..") == 0);
    if (is(change, "fchdir")) CHECK(fchdir(top) == 0);
    if (is(change, "syscall")) CHECK(syscall(SYS_fchdir, top) == 0);
    if (is(change, "nftw")) return nftw("../in", visit, 4, FTW_CHDIR);
    if (is(change, "fts")) {
        FTS *tree = fts_open((char *[]){from, NULL}, FTS_PHYSICAL, NULL);
        CHECK(fts_read(tree) && fts_read(tree));
    }
    if (is(change, "unshared_thread")) pthread_create(&thread, NULL, wander, NULL), pthread_join(thread, NULL);
    if (is(change, "vfork") && vfork() == 0) {
        CHECK(chdir("/") == 0);
        burst("elsewhere"), _exit(0);
    }
    burst("after");
    while (wait(NULL) > 0) {}
}
