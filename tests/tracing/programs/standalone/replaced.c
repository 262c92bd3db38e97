// A thread other than the first runs the program anew.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static void *replace(void *program) {
    execl(program, program, "again", (char *)0);
    _exit(1);
}

int main(int count, char **words) {
    if (count > 1)
        return write(creat("again", 0666), "bytes", 5) != 5;
    pthread_t thread;
    pthread_create(&thread, 0, replace, words[0]);
    pthread_join(thread, 0);
    return 1;
}
