// Reading, writing and seeking.
#include "script.h"

ssize_t __read(int, void *, size_t), __read_chk(int, void *, size_t, size_t);
ssize_t __pread64(int, void *, size_t, off_t), __pwrite64(int, const void *, size_t, off_t);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t), __pread64_chk(int, void *, size_t, off_t, size_t);
ssize_t __write(int, const void *, size_t);
off_t __lseek(int, off_t, int), old_llseek(int, off_t, int);
__asm__(".symver old_llseek, llseek@" FIRST_GLIBC);

int main(void) {
    struct iovec parts[] = {{buffer, 3}, {buffer + 3, 4}};
    int fd = T(open("a", O_RDWR | O_CREAT, 0600)); //= open open a
    T(write(fd, buffer, 10));                  //= write write a at=0 bytes=10 asked=10
    T(__write(fd, buffer, 5));                 //= __write write a at=10 bytes=5 asked=5
    T(pwrite(fd, buffer, 1, 100));             //= pwrite write a at=100 bytes=1 asked=1
    T(pwrite64(fd, buffer, 2, 110));           //= pwrite64 write a at=110 bytes=2 asked=2
    T(__pwrite64(fd, buffer, 3, 120));         //= __pwrite64 write a at=120 bytes=3 asked=3
    T(writev(fd, parts, 2));                   //= writev write a at=15 bytes=7
    T(pwritev(fd, parts, 2, 130));             //= pwritev write a at=130 bytes=7
    T(pwritev64(fd, parts, 1, 140));           //= pwritev64 write a at=140 bytes=3
    T(pwritev2(fd, parts, 2, 150, 0));         //= pwritev2 write a at=150 bytes=7
    T(pwritev64v2(fd, parts, 2, -1, 0));       //= pwritev64v2 write a at=22 bytes=7
    T(write(fd, buffer, 0));                   //= write write a at=29 bytes=0 asked=0
    T(pwritev2(fd, parts, 1, 0, RWF_APPEND));  //= pwritev2 write a at=157 bytes=3

    T(lseek(fd, 0, SEEK_END));                 //= lseek seek a at=160
    T(lseek64(fd, -10, SEEK_CUR));             //= lseek64 seek a at=150
    T(read(fd, buffer, 64));                   //= read read a at=150 bytes=10 asked=64
    T(read(fd, buffer, 64));                   //= read read a at=160 bytes=0 asked=64
    T(old_llseek(fd, 7, SEEK_SET));            //= llseek seek a at=7
    T(__lseek(fd, 1, SEEK_SET));               //= __lseek seek a at=1
    T(__read(fd, buffer, 2));                  //= __read read a at=1 bytes=2 asked=2
    T(__read_chk(fd, buffer, 3, 64));          //= __read_chk read a at=3 bytes=3 asked=3
    T(pread(fd, buffer, 4, 10));               //= pread read a at=10 bytes=4 asked=4
    T(pread64(fd, buffer, 5, 158));            //= pread64 read a at=158 bytes=2 asked=5
    T(__pread64(fd, buffer, 6, 30));           //= __pread64 read a at=30 bytes=6 asked=6
    T(__pread_chk(fd, buffer, 7, 40, 64));     //= __pread_chk read a at=40 bytes=7 asked=7
    T(__pread64_chk(fd, buffer, 8, 50, 64));   //= __pread64_chk read a at=50 bytes=8 asked=8
    T(readv(fd, parts, 2));                    //= readv read a at=6 bytes=7
    T(preadv(fd, parts, 2, 60));               //= preadv read a at=60 bytes=7
    T(preadv64(fd, parts, 2, 155));            //= preadv64 read a at=155 bytes=5
    T(preadv2(fd, parts, 2, -1, 0));           //= preadv2 read a at=13 bytes=7
    T(preadv64v2(fd, parts, 1, 70, 0));        //= preadv64v2 read a at=70 bytes=3
    T(read(fd, buffer, 1));                    //= read read a at=20 bytes=1 asked=1

    // Linux appends even where it is given an offset.
    int end = T(open("a", O_WRONLY | O_APPEND)); //= open open a
    T(write(end, buffer, 4));                  //= write write a at=160 bytes=4 asked=4
    T(pwrite(end, buffer, 4, 0));              //= pwrite write a at=164 bytes=4 asked=4
    T(fcntl(fd, F_SETFL, O_APPEND));
    T(write(fd, buffer, 2));                   //= write write a at=168 bytes=2 asked=2
    T(fcntl(fd, F_SETFL, 0));
    T(write(fd, buffer, 1));                   //= write write a at=170 bytes=1 asked=1

    T(pwrite(fd, buffer, 1, 5000000000));      //= pwrite write a at=5000000000 bytes=1 asked=1
    T(lseek(fd, 0, SEEK_END));                 //= lseek seek a at=5000000001
    T(unlink("a"));                            //= unlink unlink a
    T(write(fd, buffer, 1));                   //= write write a at=5000000001 bytes=1 asked=1

    // A device has no position.
    int zero = T(open("/dev/zero", O_RDONLY)); //= open open /dev/zero
    T(read(zero, buffer, 9));                  //= read read /dev/zero bytes=9 asked=9

    int raw = T(syscall(SYS_openat, AT_FDCWD, "raw", O_RDWR | O_CREAT, 0600)); //= openat open raw
    T(syscall(SYS_write, raw, buffer, 6));     //= write write raw at=0 bytes=6 asked=6
    T(syscall(SYS_pread64, raw, buffer, 6, 2)); //= pread64 read raw at=2 bytes=4 asked=6
    T(syscall(SYS_preadv2, raw, parts, 2, -1L, 0, 0)); //= preadv2 read raw at=6 bytes=0
    T(syscall(SYS_close, raw));                //= close close raw
    return 0;
}
