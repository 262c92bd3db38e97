// How a path that the program gives becomes an absolute one.
#include "script.h"

int main(void) {
    T(mkdir("d", 0700));                          //= mkdir mkdir d
    T(mkdir("d/e/", 0700));                       //= mkdir mkdir d/e
    make_file("a", 4), make_file("d/b", 4), make_file("d/e/c", 4);
    T(access("./d//./b", F_OK));                  //= access stat d/b
    T(access("d/e/../../a", F_OK));               //= access stat a
    T(open("d/e/../b", O_RDONLY));                //= open open d/b
    T(access("/../..", F_OK));                    //= access stat /
    T(access(strcat(getcwd(buffer, 4096), "/d/../a"), F_OK)); //= access stat a

    int d = T(open("d", O_PATH));                 //= open open d
    int e = T(openat(d, "e", O_RDONLY));          //= openat open d/e
    int c = T(openat(e, "c", O_RDONLY));          //= openat open d/e/c
    T(openat(e, "../../a", O_RDONLY));            //= openat open a
    T(openat(e, "/dev/null", O_RDONLY));          //= openat open /dev/null
    int copy = T(dup(e));                         //= dup dup d/e
    T(faccessat(copy, "c", F_OK, 0));             //= faccessat stat d/e/c

    // A link keeps its spelling, but ".." after one leads where the kernel says.
    T(symlink("d/e", "link"));                    //= symlink link link
    T(open("link/c", O_RDONLY));                  //= open open link/c
    T(open("link/../b", O_RDONLY));               //= open open d/b
    sprintf(buffer, "/proc/self/fd/%d", c);
    T(open(buffer, O_RDONLY));                    //= open open d/e/c

    T(chdir("d"));
    T(access("b", F_OK));                         //= access stat d/b
    T(fchdir(e));
    T(access("c", F_OK));                         //= access stat d/e/c
    T(chdir("/"));
    T(access("dev/null", F_OK));                  //= access stat /dev/null
    T(read(c, buffer, 1));                        //= read read d/e/c at=0 bytes=1 asked=1
    return 0;
}
