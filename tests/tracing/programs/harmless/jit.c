// Generated code, with a wild frame pointer and a stack full of plausible return addresses.
#include "check.h"

static int fd;

static void callback(void) {
    put(fd, 1); // @callback
}

__attribute__((noinline)) static void *return_address(void) { return __builtin_return_address(0); }

int main(void) {
#ifdef __x86_64__
    static const unsigned char code[] = {
        0x55,                   // push rbp
        0xbd, 8, 0, 0, 0,       // mov ebp, 8
        0x56, 0x56,             // push rsi, twice
        0xff, 0xd7,             // call rdi
        0x5e, 0x5e, 0x5d, 0xc3, // pop all three, and return
    };
#else
    static const unsigned code[] = {
        0xa9bf7bfd, 0xd280011d, // push x29 and x30; mov x29, 8
        0xa9bf07e1, 0xd63f0000, // push x1, twice; blr x0
        0x910043ff, 0xa8c17bfd, // pop all four
        0xd65f03c0,             // ret
    };
#endif
    fd = create("file");
    for (int i = 0; i < 100; i++) {
        char *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memcpy(page + i % 7 * sizeof *code, code, sizeof code);
        CHECK(mprotect(page, 4096, PROT_EXEC) == 0);
        ((void (*)(void (*)(void), void *))(page + i % 7 * sizeof *code))(callback, return_address());
        munmap(page, 4096);
    }
    return 0;
}
