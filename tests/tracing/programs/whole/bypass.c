// bypass WHAT WHERE: does WHAT to the descriptor of `data` by unseen system calls, between two
// writes through libc. WHERE says in which thread or process, and how that ends.
#include "../processor.h"
#include "../harmless/check.h"

#define IS(word, name) (!strcmp(word, name))

static const char *what;
static char buffer[10000];

static long call(long number, long a, long b, long c, long d) {
    long result = unseen(number, a, b, c, d);
    CHECK(result >= 0);
    return result;
}

static void *work(void *unused) {
    int fd = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600), ends[2];
    CHECK(pwrite(fd, buffer, sizeof buffer, 0) == sizeof buffer);
    if (!IS(what, "reopen_at_once")) put(fd, 1);
    if (IS(what, "write")) call(SYS_write, fd, (long)buffer, 3, 0);
    if (IS(what, "pwrite")) call(SYS_pwrite64, fd, (long)buffer, 3, 50);
    if (IS(what, "read")) call(SYS_read, fd, (long)buffer, 3, 0);
    if (IS(what, "pread")) call(SYS_pread64, fd, (long)buffer, sizeof buffer, 0);
    if (IS(what, "seek")) call(SYS_lseek, fd, 3, SEEK_CUR, 0);
    if (IS(what, "dup2")) call(SYS_dup3, create("other"), fd, 0, 0);
    if (IS(what, "was_pipe")) CHECK(pipe(ends) == 0), put(fd = ends[1], 1), close(ends[0]), create("filler");
    if (!strncmp(what, "reopen", 6) || IS(what, "was_pipe")) {
        call(SYS_close, fd, 0, 0, 0);
        CHECK(call(SYS_openat, AT_FDCWD, (long)"other", O_WRONLY | O_CREAT, 0600) == fd);
    }
    put(fd, 1);
    if (IS(what, "reopen_and_close")) call(SYS_close, fd, 0, 0, 0), append("later", 1);
    if (IS(what, "reopen_then_libc_close")) close(fd);
    if (IS(what, "reopen_then_dup2")) dup2(0, fd);
    if (IS(what, "reopen_then_closefrom")) closefrom(3);
    return NULL;
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    const char *where = arguments[2];
    what = arguments[1];
    // Still in the buffer at exit, where it must not make up for bytes that were missed.
    printf("%100s", "");
    if (strstr(where, "parent")) CHECK(system("echo > from-child") == 0);
    if (strstr(where, "child")) {
        append("innocent", 2);
        if (fork() != 0) return wait(NULL), 0;
    }
    pthread_t thread;
    if (strstr(where, "thread")) CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
    else work(NULL);
    if (strstr(where, "killed")) raise(SIGKILL);
    if (IS(where, "exec")) execlp("true", "true", NULL);
    if (IS(where, "_exit")) _exit(0);
    // The count of a whole tree includes this flush, and so must the calls that it is held against.
    if (IS(where, "parent_thread") || IS(where, "child")) fflush(stdout);
    return 0;
}
