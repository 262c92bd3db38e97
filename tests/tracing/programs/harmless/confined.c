// Takes something away from its own process, then writes enough to need new segments, in a new
// thread and in a child as well.
#include "check.h"
#include <spawn.h>
#include <stdatomic.h>

static int fd;
static atomic_int done;

static void *work(void *unused) { return put(fd, 40000), unused; }

static long kilobytes(const char *key) {
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0) value = atol(line + strlen(key));
    fclose(status);
    return value;
}

// The lowest free descriptor stays free, whatever another thread's calls need.
static void *watch_descriptor(void *unused) {
    while (!done) CHECK(fcntl(fd + 1, F_GETFD) == -1);
    return unused;
}

static void run_programs(void) {
    char *arguments[] = {"sh", "-c", ":", NULL};
    pid_t child = fork();
    if (child == 0) execv("/bin/sh", arguments), _exit(1);
    reap(child);
    CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, (char *[]){NULL}) == 0);
    reap(child);
    CHECK(system(":") == 0 && pclose(popen(":", "r")) == 0);
}

int main(int argc, char **argv) {
#define IS(name) (strcmp(argv[1], name) == 0)
    pthread_t thread, watcher;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_OF_AT_LEAST(65536));
    append("file", 0);
    if (IS("close")) {
        for (int other = 3; other < 1024; other++) close(other);
        closefrom(3);
        for (int other = 3; other < 200; other++) CHECK(dup2(0, other) == other);
        CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0 || errno == ENOSYS);
        closefrom(3);
    }
    CHECK((fd = create("file")) == 3);
    if (IS("full")) {
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
        while (dup(0) >= 0) {}
    }
    if (IS("chroot")) CHECK(chroot(argv[2]) == 0 && chdir("/") == 0);
    if (IS("setuid")) CHECK(setgid(65534) == 0 && setuid(65534) == 0);
    if (IS("mlockall")) CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    if (IS("address_space")) {
        rlim_t bytes = (kilobytes("VmSize:") + 8192) * 1024;
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0);
        CHECK(pthread_create(&watcher, &small, watch_descriptor, NULL) == 0);
    }

    work(NULL);
    CHECK(pthread_create(&thread, &small, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    pid_t child = fork();
    if (child == 0) work(NULL), _exit(0);
    reap(child);

    done = 1;
    if (IS("address_space")) CHECK(pthread_join(watcher, NULL) == 0);
    if (IS("mlockall")) CHECK(kilobytes("VmLck:") < 16384);
    if (IS("chroot") || IS("setuid")) run_programs();
    return 0;
}
