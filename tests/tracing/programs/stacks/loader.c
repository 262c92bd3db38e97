// Loads, calls and unloads each library that it is given, and prints where the function was.
#include <dlfcn.h>
#include <stdio.h>

#include "mark.h"

int main(int count, char **libraries) {
    int fd = creat("marks", 0600), home = open(".", O_RDONLY);
    for (int index = 1; index < count; index++) {
        void *library = dlopen(libraries[index], RTLD_NOW);
        if (!library) return fprintf(stderr, "%s\n", dlerror());
        void (*save)(int, int) = dlsym(library, "save");
        // A relative name now leads nowhere.
        if (chdir("/")) return 1;
        save(fd, index); // @call
        printf("%p\n", save);
        if (fchdir(home) || dlclose(library)) return 1;
    }
    return 0;
}
