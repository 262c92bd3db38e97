// Has libc and the loader read and write on their own account, many times over.
#include "../harmless/check.h"
#include <aio.h>
#include <dlfcn.h>
#include <grp.h>
#include <iconv.h>
#include <locale.h>
#include <netdb.h>
#include <pwd.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/sysinfo.h>
#include <time.h>

#define IS(name) (!strcmp(arguments[1], name))

static int ends[2];

static void *chatter(void *unused) {
    for (;;) put(ends[1], 1), pause();
}

int main(int count, char **arguments) {
    char text[100];
    pthread_t thread;
    CHECK(count == 2 && pipe(ends) == 0 && pthread_create(&thread, NULL, chatter, NULL) == 0);
    int fd = create("data"), sink = open("/dev/null", O_WRONLY), counter = eventfd(0, 0);
    put(fd, 100);
    for (int i = 0; i < 300; i++) {
        if (IS("loader")) CHECK(dlclose(dlopen("libstdc++.so.6", RTLD_NOW)) == 0 && dlclose(dlopen("libz.so.1", RTLD_NOW)) == 0);
        if (IS("refused")) CHECK(dlopen("./data", RTLD_NOW) == NULL && dlopen("/bin/true", RTLD_NOW) == NULL);
        if (IS("locale")) setlocale(LC_ALL, "C.UTF-8"), tzset(), iconv_open("UTF-16", "KOI8-R");
        if (IS("processors")) CHECK(get_nprocs() > 0 && sysconf(_SC_NPROCESSORS_ONLN) > 0);
        if (IS("users")) getpwuid(i), getgrnam("none"), getlogin(), gethostbyname("localhost");
        if (IS("names")) CHECK(!pthread_setname_np(thread, "chatter") && !pthread_getname_np(thread, text, 16));
        if (IS("semaphore")) {
            snprintf(text, sizeof text, "/wakeline-test-%d", getpid());
            CHECK(sem_close(sem_open(text, O_CREAT, 0600, 0)) == 0 && sem_unlink(text) == 0);
        }
        if (IS("counter")) CHECK(eventfd_write(counter, 1) == 0 && eventfd_read(counter, (eventfd_t *)text) == 0);
        if (IS("copies")) CHECK(sendfile(sink, fd, &(off_t){0}, 10) == 10);
        if (IS("aio")) {
            struct aiocb block = {.aio_fildes = i % 3 ? fd : ends[1], .aio_buf = text, .aio_nbytes = 10};
            CHECK((i % 3 == 1 ? aio_read(&block) : aio_write(&block)) == 0);
            while (aio_error(&block) == EINPROGRESS) aio_suspend((const struct aiocb *[]){&block}, 1, NULL);
        }
        if (IS("reopen")) CHECK(freopen("data", "r", stdin) && getchar() == 'x');
    }
    // The thread may not have recorded the end of its write yet.
    CHECK(read(ends[0], text, 1) == 1);
    return 0;
}
