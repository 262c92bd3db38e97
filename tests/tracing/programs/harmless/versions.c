// Functions whose old and new versions differ, and those that only old programs call.
#include "check.h"
#include <spawn.h>

__typeof__(realpath) old_realpath;
__typeof__(posix_spawn) old_spawn, old_spawnp;
int old_xstat(int, const char *, struct stat *), old_lxstat(int, const char *, struct stat *);
int old_fxstat(int, int, struct stat *), old_fxstatat(int, int, const char *, struct stat *, int);
__asm__(".symver old_realpath, realpath@" FIRST_GLIBC "\n"
        ".symver old_spawn, posix_spawn@" FIRST_GLIBC "\n"
        ".symver old_spawnp, posix_spawnp@" FIRST_GLIBC "\n"
        ".symver old_xstat, __xstat@" FIRST_GLIBC "\n"
        ".symver old_lxstat, __lxstat@" FIRST_GLIBC "\n"
        ".symver old_fxstat, __fxstat@" FIRST_GLIBC "\n"
        ".symver old_fxstatat, __fxstatat@" FIRST_GLIBC_WITH_AT);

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
    CHECK(run_script(posix_spawn) == ENOEXEC && run_script(posix_spawnp) == ENOEXEC);

    CHECK(realpath("file", NULL) != NULL);
#ifdef __x86_64__
    CHECK(run_script(old_spawn) == 0 && run_script(old_spawnp) == 0);
    CHECK(old_realpath("file", NULL) == NULL && errno == EINVAL);
#endif

    struct stat found[4];
    put(fd, 5);
    CHECK(old_xstat(STAT_VERSION, "file", &found[0]) == 0 && old_lxstat(STAT_VERSION, "file", &found[1]) == 0);
    CHECK(old_fxstat(STAT_VERSION, fd, &found[2]) == 0 && old_fxstatat(STAT_VERSION, AT_FDCWD, "file", &found[3], 0) == 0);
    for (int i = 0; i < 4; i++) CHECK(found[i].st_size == 5);
    CHECK(old_xstat(77, "file", found) == -1 && errno == EINVAL);
    return 0;
}
