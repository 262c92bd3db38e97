// unshared HOW: something else closes a descriptor of main's and gives the number to another file,
// in a table of its own or in main's. Each file gets as many 1-byte writes as its size shows.
#include "../harmless/check.h"
#include <linux/close_range.h>
#include <sched.h>

#define IS(name) (!strcmp(how, name))

static const char *how;
static int fd;

static void put_both_ways(int times) {
    struct stat attributes;
    put(fd, times);
    CHECK(fstat(fd, &attributes) == 0 && pwrite(fd, "x", 1, attributes.st_size) == 1);
    CHECK(lseek(fd, 0, SEEK_END) == attributes.st_size + 1);
}

static int reuse(void *unused) {
    close(fd);
    CHECK(open("other", O_WRONLY | O_CREAT, 0600) == fd);
    put_both_ways(7);
    return 0;
}

static void *descendant(void *unused) { return put_both_ways(3), NULL; }

static void *work(void *unused) {
    if (IS("unshare")) CHECK(unshare(CLONE_FILES) == 0);
    if (IS("syscall")) CHECK(syscall(SYS_unshare, CLONE_FILES) == 0);
    if (IS("close_range")) CHECK(close_range(fd, fd, CLOSE_RANGE_UNSHARE) == 0);
    if (IS("close_on_exec")) CHECK(syscall(SYS_close_range, 90, 99, CLOSE_RANGE_UNSHARE | CLOSE_RANGE_CLOEXEC) == 0);
    reuse(NULL);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, descendant, NULL) == 0 && pthread_join(thread, NULL) == 0);
    return NULL;
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    how = arguments[1];
    fd = open("main", O_WRONLY | O_CREAT, 0600);
    put_both_ways(2);
    int flags = IS("memory")        ? CLONE_VM
                : IS("files")       ? CLONE_FILES
                : IS("vfork_files") ? CLONE_VM | CLONE_VFORK | CLONE_FILES
                                    : 0;
    if (flags) {
        reap(clone(reuse, guarded_stack(1 << 16) + (1 << 16), flags | SIGCHLD, NULL));
    } else if (IS("raw_files")) {
        pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
        if (child == 0) _exit(reuse(NULL));
        reap(child);
    } else {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    put_both_ways(100);
    return 0;
}
