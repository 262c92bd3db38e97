// Loads, uses and unloads one Python after another. The arguments are pairs of a home and a library.
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static int fd;
static atomic_int finished;

// Has no unwind table, so every stack through it is cut.
long write_unseen(int fd, const char *bytes, size_t count);
#ifdef __x86_64__
__asm__(".text\nwrite_unseen: push %rax; call write@PLT; pop %rcx; ret");
#else
__asm__(".text\nwrite_unseen: str x30, [sp, -16]!; bl write; ldr x30, [sp], 16; ret");
#endif

static void *write_meanwhile(void *unused) {
    int fd = creat("meanwhile", 0600);
    while (!finished) write_unseen(fd, "x", 1), usleep(20);
    return NULL;
}

static void save(void) { assert(write(fd, "x", 1) == 1); } // @save

int main(int count, char **arguments) {
    pthread_t thread;
    fd = creat("host", 0600);
    pthread_create(&thread, NULL, write_meanwhile, NULL);
    for (char **pair = arguments + 1; *pair; pair += 2) {
        setenv("PYTHONHOME", pair[0], 1);
        void *python = dlopen(pair[1], RTLD_NOW | RTLD_LOCAL);
        assert(python);
        void (*initialise)(void) = dlsym(python, "Py_Initialize");
        int (*run)(const char *) = dlsym(python, "PyRun_SimpleString");
        void (*finalise)(void) = dlsym(python, "Py_Finalize");
        for (int life = 0; life < 2; life++) {
            save();
            initialise();
            assert(run("with open('guest', 'a') as file:\n file.write('x')\n file.flush()") == 0);
            save();
            finalise();
        }
        dlclose(python);
        save();
    }
    finished = 1;
    return pthread_join(thread, NULL);
}
