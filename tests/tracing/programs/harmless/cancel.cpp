// Cancels threads that are blocked in a recorded call, and throws through one.
#include "check.h"
#include <atomic>
#include <dirent.h>

static int fifo;
static FILE *stream;
static std::atomic<int> destroyed, blocked_thread;

struct Guard {
    ~Guard() { append("destructors", 1), destroyed++; }
};

static void *block(void *way) {
    Guard guard;
    char line[8];
    int number;
    blocked_thread = gettid();
    switch ((long)way) {
    case 0: CHECK(read(fifo, line, 1) == -2); // @read
    case 1: CHECK(fgets(line, 8, stream) == line + 1);
    case 2: CHECK(fscanf(stream, "%d", &number) == -2);
    default: CHECK(open("unread", O_WRONLY) == -2);
    }
    return nullptr;
}

static void wait_until_in(long call) {
    for (;; usleep(200)) {
        char path[64], text[16] = "";
        snprintf(path, sizeof path, "/proc/self/task/%d/syscall", blocked_thread.load());
        int fd = open(path, O_RDONLY);
        bool found = read(fd, text, 15) > 0 && text[0] != 'r' && atol(text) == call;
        close(fd);
        if (found) return;
    }
}

int main() {
    CHECK(mkfifo("fifo", 0600) == 0 && mkfifo("unread", 0600) == 0);
    stream = fdopen(fifo = open("fifo", O_RDWR), "r");
    for (long i = 0; i < 80; i++) {
        pthread_t thread;
        void *result;
        blocked_thread = 0;
        CHECK(pthread_create(&thread, nullptr, block, (void *)(i % 4)) == 0);
        wait_until_in(i % 4 == 3 ? SYS_openat : SYS_read);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && destroyed == i + 1);
        CHECK(ftrylockfile(stream) == 0);
        funlockfile(stream);
    }
    for (int i = 0; i < 80; i++) {
        try {
            dirent **found;
            scandir(".", &found, [](const dirent *) -> int { throw 7; }, nullptr);
            CHECK(false);
        } catch (int) {
            append("caught", 1);
        }
    }
    return 0;
}
