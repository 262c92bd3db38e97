// Stream calls that Darshan misses or that strain the recorder's counts. Each file has one case.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static void *write_many(void *stream) {
    for (int n = 0; n < 100000; n++)
        REQUIRE(fwrite("abc", 1, 3, stream) == 3);
    return NULL;
}

int main(void) {
    FILE *file = fopen("threads", "w");
    pthread_t threads[4];
    for (int n = 0; n < 4; n++)
        REQUIRE(pthread_create(&threads[n], NULL, write_many, file) == 0);
    for (int n = 0; n < 4; n++)
        pthread_join(threads[n], NULL);
    REQUIRE(fclose(file) == 0);

    file = fopen("lines", "w+");
    REQUIRE(fputs_unlocked("one\nthree\n", file) >= 0 && putc('x', file) == 'x');
    rewind(file);
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0) {}
    REQUIRE(fread(line, 1, 1, file) == 0 && fclose(file) == 0);

    file = fopen("inline", "w+");
    for (int n = 0; n < 10000; n++)
        putc_unlocked('x', file);
    rewind(file);
    while (getc_unlocked(file) != EOF) {}
    REQUIRE(fclose(file) == 0);

    // Calls too large to pack, which the buffer still serves.
    static char buffer[16 << 20], data[3 << 20];
    file = fopen("large", "w");
    REQUIRE(setvbuf(file, buffer, _IOFBF, sizeof buffer) == 0 && fputc('x', file) == 'x');
    for (int n = 0; n < 3; n++)
        REQUIRE(fwrite(data, sizeof data, 1, file) == 1);
    REQUIRE(fclose(file) == 0);

    // The number and the stream are used again, and the position starts afresh.
    file = fopen("threads", "r");
    REQUIRE(fread(data, 1, 7, file) == 7 && freopen("large", "r", file) && fread(data, 1, 2, file) == 2);

    // A child must not count its parent's calls again.
    if (fork() == 0)
        exit(0);
    wait(NULL);
    return 0;
}
