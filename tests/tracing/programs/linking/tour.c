/* Writes 10 bytes to a file of its own by each road that differs between versions of glibc. The
   program itself links to neither libpthread nor librt: built with -DPLUGIN, its argument does. */
#define _GNU_SOURCE
#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#define TEN "0123456789"
#define CREATE(name) open(name, O_WRONLY | O_CREAT | O_APPEND, 0600)
#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "failed: %s\n", #holds), exit(1)))

#ifdef PLUGIN
static void *in_thread(void *path) {
    struct stat about;
    return (void *)(long)stat(path, &about);
}

static long mapped_pages(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    return pages;
}

void work(void) {
    struct aiocb block = {.aio_fildes = CREATE("aio"), .aio_buf = TEN, .aio_nbytes = 10};
    CHECK(aio_write(&block) == 0); // @aio
    while (aio_error(&block) != 0) usleep(1000);
    CHECK(aio_return(&block) == 10);

    /* What an ended thread held must serve the next. */
    long before = 0;
    for (int turn = 0; turn < 1000; turn++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, in_thread, "aio") == 0 && pthread_join(thread, NULL) == 0);
        if (turn == 100) before = mapped_pages();
    }
    CHECK(mapped_pages() - before < 900);
}
#else
extern __typeof__(posix_spawn) pidfd_spawn __attribute__((weak)), pidfd_spawnp __attribute__((weak));

static void shell(__typeof__(posix_spawn) *spawn, const char *program, char *script) {
    int child, status;
    char *words[] = {"sh", "-c", script, NULL}, *nothing[] = {NULL};
    CHECK(spawn(&child, program, NULL, NULL, words, nothing) == 0 && wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv) {
    CHECK(write(CREATE("plain"), TEN, 10) == 10); // @plain
    CHECK(dprintf(CREATE("dprintf"), "%s%d", "012345678", argc) == 10); // @dprintf
    FILE *stream = fopen("stream", "w"), *wide = fopen("wide", "w");
    CHECK(fputs(TEN, stream) >= 0 && fclose(stream) == 0); // @stream
    CHECK(fputws(L"" TEN, wide) >= 0 && fclose(wide) == 0); // @wide

    void *plugin = dlopen(argv[1], RTLD_LAZY);
    CHECK(plugin != NULL);
    ((void (*)(void))dlsym(plugin, "work"))();

    shell(pidfd_spawn ? pidfd_spawn : posix_spawn, "/bin/sh", "printf " TEN " > spawned");
    shell(pidfd_spawnp ? pidfd_spawnp : posix_spawnp, "sh", "printf " TEN " > searched");
    return 0;
}
#endif
