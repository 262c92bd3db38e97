// I/O at each stage of a program's and a thread's life.
#include "check.h"
#include <dlfcn.h>
#include <thread>

struct Noisy {
    const char *name;
    ~Noisy() { append(name, 1); }
};

static Noisy global{"static_destructor"};
static thread_local Noisy local{"thread_local"};
static pthread_key_t key;

// It sets its value again, so glibc calls it in all four rounds.
static void again(void *value) { append("key", 1), pthread_setspecific(key, value); }

__attribute__((constructor)) static void before() { append("constructor", 1); }
__attribute__((destructor)) static void after() { append("destructor", 1); }

int main() {
    const char *error = dlerror();
    CHECK(error && strstr(error, "/no/early.so"));
    CHECK(dlopen("/no/late.so", RTLD_NOW) == NULL);
    append("main", 1);
    error = dlerror();
    // The first use of a function is when a tracer would look up the real one.
    CHECK(access("main", R_OK) == 0 && truncate("main", 1) == 0);
    CHECK(error && strstr(error, "/no/late.so") && dlerror() == NULL);

    atexit([] { append("atexit", 1); });
    CHECK(pthread_key_create(&key, again) == 0);
    for (int i = 0; i < 10; i++) std::thread([] { pthread_setspecific(key, local.name); }).join();
    CHECK(fputc('x', fopen("unflushed", "w")) == 'x');
    return 0;
}
