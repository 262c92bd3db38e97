// Functions whose old and new versions differ, and those that only old programs call.
#include "check.h"
#include <spawn.h>

__typeof__(realpath) old_realpath;
__typeof__(posix_spawn) old_spawn, old_spawnp;
int old_xstat(int, const char *, struct stat *), old_lxstat(int, const char *, struct stat *);
int old_fxstat(int, int, struct stat *), old_fxstatat(int, int, const char *, struct stat *, int);
__asm__(".symver old_realpath, realpath@GLIBC_2.2.5\n"
        ".symver old_spawn, posix_spawn@GLIBC_2.2.5\n"
        ".symver old_spawnp, posix_spawnp@GLIBC_2.2.5\n"
        ".symver old_xstat, __xstat@GLIBC_2.2.5\n"
        ".symver old_lxstat, __lxstat@GLIBC_2.2.5\n"
        ".symver old_fxstat, __fxstat@GLIBC_2.2.5\n"
        ".symver old_fxstatat, __fxstatat@GLIBC_2.4\n");

// Only the old versions give a script with no `#!` to the shell.
static int run_script(__typeof__(posix_spawn) *spawn) {
    pid_t child;
    int error = spawn(&child, "./script", NULL, NULL, (char *[]){"script", NULL}, environ);
    if (error == 0) reap(child);
    return error;
}

int main(void) {
    int script = open("script", O_WRONLY | O_CREAT, 0755), fd = create("file");
    CHECK(dprintf(script, "printf x >> ran\n") > 0 && close(script) == 0);
    CHECK(run_script(old_spawn) == 0 && run_script(old_spawnp) == 0);
    CHECK(run_script(posix_spawn) == ENOEXEC && run_script(posix_spawnp) == ENOEXEC);

    CHECK(realpath("file", NULL) != NULL);
    CHECK(old_realpath("file", NULL) == NULL && errno == EINVAL);

    struct stat found[4];
    put(fd, 5);
    CHECK(old_xstat(1, "file", &found[0]) == 0 && old_lxstat(1, "file", &found[1]) == 0);
    CHECK(old_fxstat(1, fd, &found[2]) == 0 && old_fxstatat(1, AT_FDCWD, "file", &found[3], 0) == 0);
    for (int i = 0; i < 4; i++) CHECK(found[i].st_size == 5);
    CHECK(old_xstat(77, "file", found) == -1 && errno == EINVAL);
    return 0;
}
