// renames BY WHAT: holds top/staging open while it is renamed, and then uses every `at` call there.
#include "../harmless/check.h"

static void move(const char *by, const char *from, const char *to) {
    char command[100];
    snprintf(command, sizeof command, "mv %s %s", from, to);
    if (!strcmp(by, "self")) CHECK(rename(from, to) == 0);
    if (!strcmp(by, "child")) CHECK(system(command) == 0);
    // To the recorder, this is like a process outside the run.
    if (!strcmp(by, "unseen")) CHECK(unseen_rename(from, to) == 0);
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    const char *by = arguments[1], *what = arguments[2];
    CHECK(mkdir("top", 0700) == 0 && mkdir("top/staging", 0700) == 0 && symlink("top", "link") == 0);
    int linked = !strcmp(what, "link") || !strcmp(what, "nothing");
    int folder = open(linked ? "link/staging" : "top/staging", O_RDONLY | O_DIRECTORY);
    // The recorder may first look at the folder before the rename, or after it.
    if (!strcmp(by, "unseen")) CHECK(faccessat(folder, "early", F_OK, 0) == -1);
    if (!strcmp(what, "folder") || !strcmp(what, "replaced")) move(by, "top/staging", "top/final");
    if (!strcmp(what, "replaced")) CHECK(mkdir("top/staging", 0700) == 0);
    if (!strcmp(what, "ancestor")) move(by, "top", "moved");
    if (!strcmp(what, "link")) move(by, "link", "old-link");

    struct stat attributes;
    char text[8];
    put(openat(dup(folder), "x.1", O_WRONLY | O_CREAT, 0600), 1);
    CHECK(fstatat(folder, "x.1", &attributes, 0) == 0 && faccessat(folder, "x.1", F_OK, 0) == 0);
    CHECK(fchmodat(folder, "x.1", 0400, 0) == 0 && utimensat(folder, "x.1", NULL, 0) == 0);
    CHECK(linkat(folder, "x.1", folder, "x.2", 0) == 0 && renameat(folder, "x.2", folder, "x.3") == 0);
    CHECK(symlinkat("a", folder, "x.4") == 0 && readlinkat(folder, "x.4", text, sizeof text) == 1);
    CHECK(mkdirat(folder, "x.5", 0700) == 0 && unlinkat(folder, "x.3", 0) == 0);
    return 0;
}
