/* Follows its arguments in turn, and prints all that the loader tells it.
     local:FILE  global:FILE  lazy:FILE   dlopen
     close                                dlclose of the latest
     call:NAME                            a function of the latest, which takes two null pointers
     find:FILE                            dlsym of each name in the file, in every scope */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void *handles[16];
static int count;

static void find(const char *scope, void *handle, const char *name) {
    void *found = dlsym(handle, name);
    const char *error = dlerror();
    printf("%s %s %s %s\n", name, scope, found ? "found" : "missing", error ? error : "");
}

static void load(const char *file, int flags) {
    handles[count] = dlopen(file, flags);
    puts(handles[count++] ? "loaded" : dlerror());
}

#ifdef EARLY
static void load_early(void) { handles[count++] = dlopen(EARLY, RTLD_NOW | RTLD_LOCAL); }
__attribute__((used, section(".preinit_array"))) static void (*const early)(void) = load_early;
#endif

int main(int argc, char **argv) {
    for (char **word = argv + 1; *word; word++) {
        char *rest = strchrnul(*word, ':') + 1, name[128];
        if (!strncmp(*word, "local:", 6)) load(rest, RTLD_NOW | RTLD_LOCAL);
        if (!strncmp(*word, "global:", 7)) load(rest, RTLD_NOW | RTLD_GLOBAL);
        if (!strncmp(*word, "lazy:", 5)) load(rest, RTLD_LAZY | RTLD_LOCAL);
        if (!strcmp(*word, "close")) dlclose(handles[--count]);
        if (!strncmp(*word, "call:", 5)) {
            int (*function)(void *, void *) = dlsym(handles[count - 1], rest);
            printf("%s gave %d\n", rest, function(NULL, NULL));
        }
        if (!strncmp(*word, "find:", 5)) {
            FILE *names = fopen(rest, "r");
            while (fscanf(names, "%127s", name) == 1) {
                find("default", RTLD_DEFAULT, name);
                /* Before glibc 2.36 this scope binds as a reference does, which the hook must allow. */
                if (strcmp(name, "__gmon_start__")) find("next", RTLD_NEXT, name);
                if (count) find("latest", handles[count - 1], name);
            }
            fclose(names);
        }
    }
    return 0;
}
