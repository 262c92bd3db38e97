// Attributes, locks, advice and patterns.
#include "script.h"
#include <glob.h>
#include <sys/file.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <utime.h>

int main(void) {
    make_file("a", 10);
    int fd = T(open("a", O_RDWR));                //= open open a
    T(chmod("a", 0640));                          //= chmod setattr a
    T(lchmod("missing", 0640));                   //= lchmod setattr missing ENOENT
    T(fchmod(fd, 0600));                          //= fchmod setattr a
    T(fchmodat(AT_FDCWD, "a", 0600, 0));          //= fchmodat setattr a
    T(chown("a", -1, -1));                        //= chown setattr a
    T(lchown("a", -1, -1));                       //= lchown setattr a
    T(fchown(fd, -1, -1));                        //= fchown setattr a
    T(fchownat(fd, "", -1, -1, AT_EMPTY_PATH));   //= fchownat setattr a
    T(utime("a", NULL));                          //= utime setattr a
    T(utimes("a", NULL));                         //= utimes setattr a
    T(lutimes("a", NULL));                        //= lutimes setattr a
    T(futimes(fd, NULL));                         //= futimes setattr a
    T(futimens(fd, NULL));                        //= futimens setattr a
    T(futimesat(fd, NULL, NULL));                 //= futimesat setattr a
    T(utimensat(AT_FDCWD, "a", NULL, 0));         //= utimensat setattr a

    // Not every file system has extended attributes.
    T(setxattr("a", "user.k", "v", 1, 0));        //= setxattr setattr a ...
    T(lsetxattr("a", "user.l", "v", 1, 0));       //= lsetxattr setattr a ...
    T(fsetxattr(fd, "user.m", "v", 1, 0));        //= fsetxattr setattr a ...
    T(getxattr("a", "user.k", buffer, 9));        //= getxattr stat a ...
    T(lgetxattr("a", "user.k", buffer, 9));       //= lgetxattr stat a ...
    T(fgetxattr(fd, "user.k", buffer, 9));        //= fgetxattr stat a ...
    T(listxattr("a", buffer, 99));                //= listxattr stat a ...
    T(llistxattr("a", buffer, 99));               //= llistxattr stat a ...
    T(flistxattr(fd, buffer, 99));                //= flistxattr stat a ...
    T(removexattr("a", "user.k"));                //= removexattr setattr a ...
    T(lremovexattr("a", "user.l"));               //= lremovexattr setattr a ...
    T(fremovexattr(fd, "user.m"));                //= fremovexattr setattr a ...

    struct flock range = {.l_type = F_WRLCK, .l_start = 2, .l_len = 3};
    T(flock(fd, LOCK_EX));                        //= flock lock a
    T(fcntl(fd, F_OFD_SETLKW, &range));           //= fcntl lock a
    T(fcntl(fd, F_SETLK, &range));                //= fcntl lock a E11
    T(lockf(fd, F_LOCK, 1));                      //= lockf lock a
    T(lockf64(fd, F_ULOCK, 1));                   //= lockf64 lock a

    T(posix_fadvise(fd, 1, 2, POSIX_FADV_NORMAL)); //= posix_fadvise advise a at=1 asked=2
    T(posix_fadvise64(fd, 3, 4, 99));             //= posix_fadvise64 advise a at=3 asked=4 EINVAL
    T(readahead(fd, 5, 6));                       //= readahead advise a at=5 asked=6 ...

    T(syscall(SYS_mkdirat, AT_FDCWD, "d", 0700)); //= mkdirat mkdir d
#ifdef __x86_64__
    T(syscall(SYS_mkdir, "e", 0700));             //= mkdir mkdir e
    T(syscall(SYS_rmdir, "e"));                   //= rmdir rmdir e
    T(syscall(SYS_creat, "b", 0600));             //= creat open b
    T(syscall(SYS_rename, "b", "c"));             //= rename rename b to=c
#endif
    T(syscall(SYS_truncate, "a", 4L));            //= truncate truncate a asked=4
    T(syscall(SYS_renameat, AT_FDCWD, "a", AT_FDCWD, "a")); //= renameat rename a to=a
    T(syscall(SYS_sync_file_range, fd, 1L, 2L, 0)); //= sync_file_range sync a at=1 asked=2

    glob_t found;
    glob64_t found64;
    T(glob("d/?", 0, NULL, &found));              //= glob readdir d/?
    T(glob64("none?", 0, NULL, &found64));        //= glob64 readdir none?
    int folder = T(open("d", O_RDONLY));          //= open open d
    T(getdirentries(folder, buffer, 999, &(off_t){0})); //= getdirentries readdir d
    T(getdirentries64(folder, buffer, 999, &(off64_t){0})); //= getdirentries64 readdir d
    return 0;
}
