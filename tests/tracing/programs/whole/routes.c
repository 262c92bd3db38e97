// routes WAY PLUGIN [map]: writes to `own` and to `shared` in a way that passes no interposer, between two
// ordinary writes to `shared`. Or it maps `shared` in that way. The plugin is this file too.
#include "common.h"
#include <dlfcn.h>
#include <ftw.h>
#include <pwd.h>
#include <locale.h>
#include <sys/mman.h>
#include <time.h>

static char buffer[1000];

void save(int shared) {
    int own = open("own", O_WRONLY | O_CREAT, 0600);
    CHECK(write(own, buffer, 100) == 100 && close(own) == 0);
    CHECK(write(shared, buffer, 1000) == 1000); // @plugin
}

void save_inline(int shared) {
    long own = inline_call(SYS_openat, AT_FDCWD, "own", O_WRONLY | O_CREAT, 0600);
    CHECK(inline_call(SYS_write, own, (long)buffer, 100) == 100 && inline_call(SYS_close, own, 0, 0) == 0);
    CHECK(inline_call(SYS_write, shared, (long)buffer, 1000) == 1000); // @inline
}

void map(int fd) { CHECK(munmap(mmap(NULL, 10, PROT_READ, MAP_SHARED, fd, 0), 10) == 0); } // @map

static void save_by_handle(int shared) {
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    long (*call)(long, ...) = dlsym(libc, "syscall");
    ssize_t (*put)(int, const void *, size_t) = dlsym(libc, "write");
    long own = call(SYS_openat, AT_FDCWD, "own", O_WRONLY | O_CREAT, 0600);
    CHECK(call(SYS_write, own, buffer, 100) == 100 && call(SYS_close, own) == 0);
    CHECK(put(shared, buffer, 1000) == 1000); // @handle
}

static void *save_in_thread(void *shared) { return save_by_handle((long)shared), NULL; }

static int visit(const char *, const struct stat *, int, struct FTW *) { return 0; }

static void let_libc_work(void) {
    unsetenv("TZ");
    for (time_t when = 0; when < 10; when++) localtime(&when); // @zone
    CHECK(getpwuid(0)); // @user
    CHECK(nftw(".", visit, 4, FTW_PHYS) == 0); // @walk
}

int main(int count, char **words) {
    const char *way = words[1];
    int shared = create("shared", 0);
    CHECK(write(shared, buffer, 10) == 10);
    void *plugin = is(way, "deepbind") ? dlopen(words[2], RTLD_NOW | RTLD_DEEPBIND)
        : is(way, "inline_plugin")     ? dlopen(words[2], RTLD_NOW)
        : strstr(way, "dlmopen")       ? dlmopen(LM_ID_NEWLM, words[2], RTLD_NOW) : NULL;
    if (count > 3) {
        // libc maps a locale for itself.
        CHECK(setlocale(LC_ALL, "C.UTF-8"));
        void *(*by_handle)(void *, size_t, int, int, int, off_t) = dlsym(dlopen("libc.so.6", RTLD_NOW), "mmap");
        int fd = open("shared", O_RDONLY);
        if (plugin) ((void (*)(int))dlsym(plugin, "map"))(fd);
        else if (is(way, "handle")) CHECK(by_handle(NULL, 10, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
        else map(fd);
        return 0;
    }
    if (plugin) ((void (*)(int))dlsym(plugin, strstr(way, "inline") ? "save_inline" : "save"))(shared);
    if (is(way, "inline")) save_inline(shared);
    if (is(way, "handle")) save_by_handle(shared);
    pthread_t thread;
    if (is(way, "thread")) CHECK(!pthread_create(&thread, NULL, save_in_thread, (void *)(long)shared) && !pthread_join(thread, NULL));
    if (is(way, "libc")) let_libc_work();
    CHECK(write(shared, buffer, 7) == 7);
}
