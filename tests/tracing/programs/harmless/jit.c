// Generated code, with a wild frame pointer and a stack full of plausible return addresses.
#include "check.h"

static int fd;

static void callback(void) {
    put(fd, 1); // @callback
}

__attribute__((noinline)) static void *return_address(void) { return __builtin_return_address(0); }

int main(void) {
    static const unsigned char code[] = {
        0x55,                   // push rbp
        0xbd, 8, 0, 0, 0,       // mov ebp, 8
        0x56, 0x56,             // push rsi, twice
        0xff, 0xd7,             // call rdi
        0x5e, 0x5e, 0x5d, 0xc3, // pop all three, and return
    };
    fd = create("file");
    for (int i = 0; i < 100; i++) {
        char *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(page + i % 7, code, sizeof code);
        CHECK(mprotect(page, 4096, PROT_EXEC) == 0);
        ((void (*)(void (*)(void), void *))(page + i % 7))(callback, return_address());
        munmap(page, 4096);
    }
    return 0;
}
