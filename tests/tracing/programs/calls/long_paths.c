// Goes down argv[1] folders of 200 letters each, and writes a byte at every level.
#include "script.h"

int main(int count, char **arguments) {
    char name[201] = {0};
    memset(name, 'n', 200);
    int depth = atoi(arguments[1]);
    for (int level = 0; level < depth; level++) {
        T(mkdir(name, 0700));
        T(chdir(name));
        int fd = T(creat("file", 0600));
        T(write(fd, "x", 1));
        T(close(fd));
        T(unlink("file"));
    }
    for (int level = 0; level < depth; level++) {
        T(chdir(".."));
        T(rmdir(name));
    }
    char *endless = calloc(100001, 1);
    T(open(memset(endless, 'e', 100000), O_RDONLY));
    return 0;
}
