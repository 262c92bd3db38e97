// Calls that fail.
#include "script.h"
#include <linux/fs.h>
#include <sys/ioctl.h>

int main(void) {
    void *out = malloc(8192);
    struct iovec part = {buffer, 1};
    make_file("a", 10);
    T(mkdir("d", 0700));                         //= mkdir mkdir d
    make_file("d/a", 1);
    T(symlink("loop", "loop"));                  //= symlink link loop

    T(open("missing", O_RDONLY));                //= open open missing ENOENT
    T(open("a", O_RDWR | O_CREAT | O_EXCL, 0));  //= open open a EEXIST
    T(open("d", O_WRONLY));                      //= open open d EISDIR
    T(open("a/b", O_RDONLY));                    //= open open a/b ENOTDIR
    T(open("loop", O_RDONLY));                   //= open open loop ELOOP
    T(openat(999, "a", O_RDONLY));               //= openat open /(unknown)/a EBADF
    P(opendir("a"));                             //= opendir open a ENOTDIR
    T(stat("missing", out));                     //= stat stat missing ENOENT
    T(readlink("a", out, 64));                   //= readlink stat a EINVAL
    T(mkdir("d", 0700));                         //= mkdir mkdir d EEXIST
    T(rmdir("d"));                               //= rmdir rmdir d ENOTEMPTY
    T(unlink("missing"));                        //= unlink unlink missing ENOENT
    T(rename("missing", "b"));                   //= rename rename missing to=b ENOENT
    T(truncate("d", 0));                         //= truncate truncate d asked=0 EISDIR

    // A failed call leaves the position alone.
    int fd = T(open("a", O_RDONLY));             //= open open a
    T(read(fd, buffer, 2));                      //= read read a at=0 bytes=2 asked=2
    T(write(fd, buffer, 4));                     //= write write a at=2 bytes=0 asked=4 EBADF
    T(lseek(fd, -1, SEEK_SET));                  //= lseek seek a EINVAL
    T(pread(fd, buffer, 1, -1));                 //= pread read a bytes=0 asked=1 EINVAL
    T(pwrite(fd, buffer, 1, -1));                //= pwrite write a bytes=0 asked=1 EINVAL
    T(preadv(fd, &part, 1, -1));                 //= preadv read a bytes=0 EINVAL
    T(preadv2(fd, &part, 1, -2, 0));             //= preadv2 read a bytes=0 EINVAL
    T(pwritev2(fd, &part, 1, -2, RWF_APPEND));   //= pwritev2 write a bytes=0 EINVAL
    T(read(fd, buffer, 2));                      //= read read a at=2 bytes=2 asked=2
    T(ftruncate(fd, 1));                         //= ftruncate truncate a asked=1 EINVAL
    T(posix_fallocate(fd, 0, 1));                //= posix_fallocate allocate a at=0 asked=1 EBADF
    T(dup2(fd, -1));                             //= dup2 dup a EBADF

    int full = T(open("/dev/full", O_WRONLY));   //= open open /dev/full
    T(write(full, buffer, 3));                   //= write write /dev/full bytes=0 asked=3 ENOSPC
    T(read(999, buffer, 1));                     //= read read /dev/fd/999 bytes=0 EBADF
    T(fsync(999));                               //= fsync sync /dev/fd/999 EBADF
    T(open_by_handle_at(fd, calloc(1, 256), 0)); //= open_by_handle_at open a E*
    T(ioctl(full, FICLONE, fd));                 //= ioctl read a to=/dev/full at=0 bytes=0 E*; ioctl write /dev/full to=a bytes=0 E*
    T(close(999));
    T(write(-1, buffer, 1));

    // Bad pointers: the kernel answers EFAULT, and nothing may read them first.
    char *page = mmap(NULL, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void *bad = page + PAGE_BYTES, *null = NULL;
    mprotect(bad, 4096, PROT_NONE);
    T(open(bad, O_RDONLY));                      //= open open /(unreadable) EFAULT
    T(open(null, O_RDONLY));                     //= open open /(unreadable) EFAULT
    T(open((char *)-1, O_RDONLY));               //= open open /(unreadable) EFAULT
    T(stat(bad, out));                           //= stat stat /(unreadable) EFAULT
    T(stat("a", bad));                           //= stat stat a EFAULT
    T(statx(fd, bad, AT_EMPTY_PATH, 0, out));    //= statx stat /(unreadable) EFAULT
    T(rename("a", bad));                         //= rename rename a to=/(unreadable) EFAULT
    T(unlink(bad));                              //= unlink unlink /(unreadable) EFAULT
    T(mkdir(bad, 0700));                         //= mkdir mkdir /(unreadable) EFAULT
    P(fopen(bad, "r"));                          //= fopen open /(unreadable) EFAULT
    T(read(fd, bad, 1));                         //= read read a at=4 bytes=0 asked=1 EFAULT
    T(readv(fd, bad, 1));                        //= readv read a at=4 bytes=0 EFAULT
    T(writev(full, bad, 1));                     //= writev write /dev/full bytes=0 EFAULT
    T(syscall(SYS_openat2, AT_FDCWD, "a", bad, 24L)); //= openat2 open a EFAULT

    // A name that runs into the unreadable page, and one that ends just before it.
    memcpy(bad - 2, "aa", 2);
    T(access(bad - 2, F_OK));                //= access stat /(unreadable) EFAULT
    page[PAGE_BYTES - 1] = 0;
    T(access(bad - 2, F_OK));                //= access stat a
    return 0;
}
