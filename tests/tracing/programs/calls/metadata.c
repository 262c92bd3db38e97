// Looking up, syncing, truncating and allocating.
#include "script.h"
#include <sys/statfs.h>
#include <sys/statvfs.h>

// What programs built before glibc 2.33 call.
#define OLD(name) int old##name(int, ...); __asm__(".symver old" #name ", " #name "@" FIRST_GLIBC)
OLD(__xstat); OLD(__xstat64); OLD(__lxstat); OLD(__lxstat64); OLD(__fxstat); OLD(__fxstat64);
int old__fxstatat(int, ...), old__fxstatat64(int, ...);
__asm__(".symver old__fxstatat, __fxstatat@" FIRST_GLIBC_WITH_AT);
__asm__(".symver old__fxstatat64, __fxstatat64@" FIRST_GLIBC_WITH_AT);

ssize_t __readlink_chk(const char *, char *, size_t, size_t);
ssize_t __readlinkat_chk(int, const char *, char *, size_t, size_t);
char *__realpath_chk(const char *, char *, size_t);

int main(void) {
    void *out = malloc(8192);
    make_file("a", 10);
    int fd = T(open("a", O_RDWR));                   //= open open a
    T(symlink("a", "link"));                         //= symlink link link

    T(stat("a", out));                               //= stat stat a
    T(((struct stat *)out)->st_size);
    T(stat64("link", out));                          //= stat64 stat link
    T(lstat("link", out));                           //= lstat stat link
    T(((struct stat *)out)->st_size);
    T(lstat64("link", out));                         //= lstat64 stat link
    T(fstat(fd, out));                               //= fstat stat a
    T(fstat64(fd, out));                             //= fstat64 stat a
    T(fstatat(AT_FDCWD, "a", out, 0));               //= fstatat stat a
    T(fstatat64(fd, "", out, AT_EMPTY_PATH));        //= fstatat64 stat a
    T(statx(AT_FDCWD, "a", 0, STATX_SIZE, out));     //= statx stat a
    T(statx(fd, "", AT_EMPTY_PATH, STATX_SIZE, out)); //= statx stat a
    T(old__xstat(STAT_VERSION, "a", out));           //= __xstat stat a
    T(old__xstat64(STAT_VERSION, "a", out));         //= __xstat64 stat a
    T(old__lxstat(STAT_VERSION, "link", out));       //= __lxstat stat link
    T(old__lxstat64(STAT_VERSION, "link", out));     //= __lxstat64 stat link
    T(old__fxstat(STAT_VERSION, fd, out));           //= __fxstat stat a
    T(old__fxstat64(STAT_VERSION, fd, out));         //= __fxstat64 stat a
    T(old__fxstatat(STAT_VERSION, AT_FDCWD, "a", out, 0)); //= __fxstatat stat a
    T(old__fxstatat64(STAT_VERSION, AT_FDCWD, "a", out, 0)); //= __fxstatat64 stat a
    T(statfs("a", out));                             //= statfs stat a
    T(statfs64("a", out));                           //= statfs64 stat a
    T(fstatfs(fd, out));                             //= fstatfs stat a
    T(fstatfs64(fd, out));                           //= fstatfs64 stat a
    T(statvfs("a", out));                            //= statvfs stat a
    T(statvfs64("a", out));                          //= statvfs64 stat a
    T(fstatvfs(fd, out));                            //= fstatvfs stat a
    T(fstatvfs64(fd, out));                          //= fstatvfs64 stat a
    T(access("a", R_OK));                            //= access stat a
    T(eaccess("a", R_OK));                           //= eaccess stat a
    T(euidaccess("a", R_OK));                        //= euidaccess stat a
    T(faccessat(AT_FDCWD, "a", R_OK, 0));            //= faccessat stat a
    T(readlink("link", out, 64));                    //= readlink stat link
    T(readlinkat(AT_FDCWD, "link", out, 64));        //= readlinkat stat link
    T(__readlink_chk("link", out, 64, 64));          //= __readlink_chk stat link
    T(__readlinkat_chk(AT_FDCWD, "link", out, 64, 64)); //= __readlinkat_chk stat link
    P(realpath("link", NULL));                       //= realpath stat link
    P(__realpath_chk("link", out, 8192));            //= __realpath_chk stat link
    P(canonicalize_file_name("link"));               //= canonicalize_file_name stat link

    T(fsync(fd));                                    //= fsync sync a
    T(fdatasync(fd));                                //= fdatasync sync a
    T(syncfs(fd));                                   //= syncfs sync a
    T(sync_file_range(fd, 2, 6, SYNC_FILE_RANGE_WRITE)); //= sync_file_range sync a at=2 asked=6

    T(truncate("a", 20));                            //= truncate truncate a asked=20
    T(truncate64("a", 30));                          //= truncate64 truncate a asked=30
    T(ftruncate(fd, 40));                            //= ftruncate truncate a asked=40
    T(ftruncate64(fd, 50));                          //= ftruncate64 truncate a asked=50
    T(fallocate(fd, 0, 50, 10));                     //= fallocate allocate a at=50 asked=10
    T(fallocate64(fd, 0, 60, 20));                   //= fallocate64 allocate a at=60 asked=20
    T(posix_fallocate(fd, 80, 30));                  //= posix_fallocate allocate a at=80 asked=30
    T(posix_fallocate64(fd, 110, 40));               //= posix_fallocate64 allocate a at=110 asked=40
    return 0;
}
