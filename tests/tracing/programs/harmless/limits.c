// Threads that each use a file in several ways and stay alive, under the limit that is named.
#include "check.h"
#include <linux/capability.h>

#define STACK_BYTES STACK_OF_AT_LEAST(32 << 10)

static pthread_barrier_t all_here;
static int fd, writes;

static void *work(void *unused) {
    struct stat attributes;
    put(fd, writes);
    CHECK(stat("file", &attributes) == 0);
    pthread_barrier_wait(&all_here);
    return pause(), unused;
}

static void start_threads(int count, int writes_each) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_barrier_init(&all_here, NULL, count + 1);
    fd = create("file"), writes = writes_each;
    while (count--) CHECK(pthread_create(&thread, &small, work, NULL) == 0);
    pthread_barrier_wait(&all_here);
}

// A size from the process's status.
static long bytes_of(const char *name) {
    static char text[8192];
    int status = open("/proc/self/status", O_RDONLY);
    CHECK(read(status, text, sizeof text - 1) > 0 && close(status) == 0);
    return atol(strstr(text, name) + strlen(name)) << 10;
}

static void limit(int resource, long bytes) {
    CHECK(setrlimit(resource, &(struct rlimit){bytes, bytes}) == 0);
}

static int can_map(long bytes) {
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int lines = 0;
    for (int letter; (letter = getc(maps)) != EOF;) lines += letter == '\n';
    return lines;
}

// The limit on locked memory binds only a process without capabilities.
static void limit_locking(long bytes) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    limit(RLIMIT_MEMLOCK, bytes);
    CHECK(syscall(SYS_capset, &header, none) == 0);
}

int main(int argc, char **argv) {
    if (strcmp(argv[1], "space") == 0 || strcmp(argv[1], "data") == 0) {
        // Each thread has its stack, a guard page, and a slot of the spool.
        limit(argv[1][0] == 's' ? RLIMIT_AS : RLIMIT_DATA, (84 << 20) + 1000 * (STACK_BYTES + 3 * PAGE_BYTES));
        start_threads(1000, 2);
        CHECK(can_map(16 << 20));
    } else if (strcmp(argv[1], "mappings") == 0) {
        start_threads(2000, 2);
        printf("%d\n", count_mappings());
    } else if (strcmp(argv[1], "size") == 0) {
        append("file", 1);
        printf("%ld\n", bytes_of("VmSize:"));
    } else if (strcmp(argv[1], "future") == 0) {
        limit_locking((8 << 20) + 16 * (STACK_BYTES + PAGE_BYTES - (36 << 10)));
        CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
        start_threads(16, 10000);
        printf("%ld\n", bytes_of("VmLck:"));
        CHECK(can_map(4 << 20) && !can_map(4 << 20));
    } else {
        // The limit is given. Prints whether all memory could be locked, and how much then is.
        limit_locking(atol(argv[2]));
        append("file", 10000);
        int flags = MCL_CURRENT | MCL_FUTURE;
        int result = strcmp(argv[1], "syscall") ? mlockall(flags) : syscall(SYS_mlockall, flags);
        append("file", 10000);
        printf("%d %ld\n", result, bytes_of("VmLck:"));
    }
    return 0;
}
