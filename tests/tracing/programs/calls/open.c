// Opening, closing and duplicating.
#include "script.h"
#include <linux/openat2.h>

int __open(const char *, int, ...), __open64(const char *, int, ...);
int __open_2(const char *, int), __open64_2(const char *, int);
int __openat_2(int, const char *, int), __openat64_2(int, const char *, int);
int __close(int), __dup2(int, int), __fcntl(int, int, ...);

static int mode_of(int fd) {
    struct stat status;
    fstat(fd, &status); //= fstat stat a; fstat stat b; fstat stat c; fstat stat #*; fstat stat #*
    return status.st_mode & 0777;
}

// A name made from a template differs between runs, so the file must go.
#define TEMPORARY(call, pattern) ({ char name[] = pattern; T(call); unlink(name); })

int main(void) {
    umask(0);
    int a = T(open("a", O_RDWR | O_CREAT, 0641));         //= open open a
    int b = T(openat(AT_FDCWD, "b", O_RDWR | O_CREAT, 0604)); //= openat open b
    int c = T(creat("c", 0611));                          //= creat open c
    int unnamed = T(open(".", O_TMPFILE | O_RDWR, 0642)); //= open open #*
    int unnamed_at = T(openat64(AT_FDCWD, ".", O_TMPFILE | O_RDWR, 0624)); //= openat64 open #*
    if (mode_of(a) != 0641 || mode_of(b) != 0604 || mode_of(c) != 0611) return 1;
    if (mode_of(unnamed) != 0642 || mode_of(unnamed_at) != 0624) return 2;
    T(write(unnamed, "x", 1));                            //= write write #* at=0 bytes=1 asked=1

    T(open64("a", O_RDONLY));                             //= open64 open a
    T(__open("a", O_RDONLY));                             //= __open open a
    T(__open64("a", O_RDONLY));                           //= __open64 open a
    T(__open_2("a", O_RDONLY));                           //= __open_2 open a
    T(__open64_2("a", O_RDONLY));                         //= __open64_2 open a
    T(__openat_2(AT_FDCWD, "a", O_RDONLY));               //= __openat_2 open a
    T(__openat64_2(AT_FDCWD, "a", O_RDONLY));             //= __openat64_2 open a
    T(creat64("d", 0600));                                //= creat64 open d
    int memory = T(memfd_create("scratch", 0));           //= memfd_create open /memfd:scratch
    T(write(memory, "xy", 2));                            //= write write /memfd:scratch at=0 bytes=2 asked=2
    struct open_how how = {.flags = O_RDONLY};
    T(syscall(SYS_openat2, AT_FDCWD, "a", &how, sizeof how)); //= openat2 open a
    int root = T(open(".", O_PATH));                      //= open open .
    how.resolve = RESOLVE_IN_ROOT;
    T(syscall(SYS_openat2, root, "/../a", &how, sizeof how)); //= openat2 open a
    T(syscall(SYS_openat2, root, "/none", &how, sizeof how)); //= openat2 open none ENOENT

    char shared[64];
    snprintf(shared, sizeof shared, "/wakeline-test-%d", getpid());
    T(shm_open(shared, O_RDWR | O_CREAT, 0600));          //= shm_open open /dev/shm/wakeline-test-*
    T(shm_unlink(shared));                                //= shm_unlink unlink /dev/shm/wakeline-test-*

    TEMPORARY(mkstemp(name), "t1XXXXXX");                 //= mkstemp open t1*; unlink unlink t1*
    TEMPORARY(mkstemp64(name), "t2XXXXXX");               //= mkstemp64 open t2*; unlink unlink t2*
    TEMPORARY(mkostemp(name, O_SYNC), "t3XXXXXX");        //= mkostemp open t3*; unlink unlink t3*
    TEMPORARY(mkostemp64(name, O_SYNC), "t4XXXXXX");      //= mkostemp64 open t4*; unlink unlink t4*
    TEMPORARY(mkstemps(name, 2), "t5XXXXXX.s");           //= mkstemps open t5*.s; unlink unlink t5*.s
    TEMPORARY(mkstemps64(name, 2), "t6XXXXXX.s");         //= mkstemps64 open t6*.s; unlink unlink t6*.s
    TEMPORARY(mkostemps(name, 2, 0), "t7XXXXXX.s");       //= mkostemps open t7*.s; unlink unlink t7*.s
    TEMPORARY(mkostemps64(name, 2, 0), "t8XXXXXX.s");     //= mkostemps64 open t8*.s; unlink unlink t8*.s

    // Duplicates share one position.
    int copy = T(dup(a));                                 //= dup dup a
    T(write(a, "12", 2));                                 //= write write a at=0 bytes=2 asked=2
    T(write(copy, "345", 3));                             //= write write a at=2 bytes=3 asked=3
    T(close(copy));                                       //= close close a
    T(write(a, "6", 1));                                  //= write write a at=5 bytes=1 asked=1
    T(dup2(a, 100));                                      //= dup2 dup a
    T(__dup2(a, 101));                                    //= __dup2 dup a
    T(dup3(a, 102, O_CLOEXEC));                           //= dup3 dup a
    T(fcntl(a, F_DUPFD, 200));                            //= fcntl dup a
    T(fcntl64(a, F_DUPFD_CLOEXEC, 200));                  //= fcntl64 dup a
    T(__fcntl(a, F_DUPFD, 200));                          //= __fcntl dup a
    T(fcntl(102, F_GETFD));
    T(write(202, "7", 1));                                //= write write a at=6 bytes=1 asked=1
    T(write(100, "8", 1));                                //= write write a at=7 bytes=1 asked=1

    // A number that is used again names its new file.
    T(dup2(b, 100));                                      //= dup2 dup b
    T(write(100, "1", 1));                                //= write write b at=0 bytes=1 asked=1
    T(__close(a));                                        //= __close close a
    if (T(creat("e", 0600)) != a) return 3;               //= creat open e
    T(write(a, "1", 1));                                  //= write write e at=0 bytes=1 asked=1
    T(close_range(a, ~0u, 0));
    int ends[2];
    T(pipe(ends));
    T(write(ends[1], "1", 1));
    T(read(ends[0], buffer, 1));
    return 0;
}
