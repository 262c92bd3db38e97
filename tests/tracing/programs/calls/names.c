// Renaming, linking, removing, and directories.
#include "script.h"
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

int main(void) {
    T(mkdir("d", 0700));                         //= mkdir mkdir d
    int d = T(open("d", O_RDONLY | O_DIRECTORY)); //= open open d
    T(mkdirat(d, "inner", 0700));                //= mkdirat mkdir d/inner
    char name[] = "tXXXXXX";
    P(mkdtemp(name));                            //= mkdtemp mkdir t*
    T(rmdir(name));                              //= rmdir rmdir t*

    make_file("a", 1);
    T(rename("a", "b"));                         //= rename rename a to=b
    T(renameat(AT_FDCWD, "b", d, "c"));          //= renameat rename b to=d/c
    T(renameat2(d, "c", AT_FDCWD, "e", RENAME_NOREPLACE)); //= renameat2 rename d/c to=e
    T(link("e", "f"));                           //= link link e to=f
    T(linkat(AT_FDCWD, "e", d, "g", 0));         //= linkat link e to=d/g
    T(symlink("any text", "h"));                 //= symlink link h
    T(symlinkat("any text", d, "i"));            //= symlinkat link d/i
    T(unlink("f"));                              //= unlink unlink f
    T(remove("h"));                              //= remove unlink h
    T(unlinkat(d, "i", 0));                      //= unlinkat unlink d/i
    T(unlinkat(d, "inner", AT_REMOVEDIR));       //= unlinkat rmdir d/inner

    // The folder holds ".", ".." and "g". One system call fetches all three.
    DIR *folder = P(opendir("d"));               //= opendir open d
    P(readdir(folder));                          //= readdir readdir d
    P(readdir(folder));
    P(readdir64(folder));
    P(readdir64(folder));                        //= readdir64 readdir d buffered=2
    struct dirent64 entry, *found;
    rewinddir(folder);                           //= lseek seek d at=0
    T(readdir_r(folder, (void *)&entry, (void *)&found)); //= readdir_r readdir d
    rewinddir(folder);                           //= lseek seek d at=0
    T(readdir64_r(folder, &entry, &found));      //= readdir64_r readdir d
    P(readdir(folder));
    T(closedir(folder));                         //= closedir close d buffered=1

    void *list;
    T(scandir("d", (void *)&list, NULL, NULL));  //= scandir readdir d
    T(scandir64("d", (void *)&list, NULL, NULL)); //= scandir64 readdir d
    T(scandirat(d, ".", (void *)&list, NULL, NULL)); //= scandirat readdir d
    T(scandirat64(d, "..", (void *)&list, NULL, NULL)); //= scandirat64 readdir .
    T(getdents64(d, buffer, sizeof buffer));     //= getdents64 readdir d
    folder = P(fdopendir(d));                    //= fdopendir dup d
    T(closedir(folder));                         //= closedir close d
    return 0;
}
