/* linked_writes FOLDER CALLS
 *
 * Batches of 1-byte writes to FOLDER/0 alternate with batches of the bare system call, which is made
 * from generated code so that it is never rewritten. */
#include "common.h"
#include <sys/mman.h>

enum { BATCH = 200 };

/* mov eax, SYS_write; syscall; ret */
static const unsigned char CODE[] = {0xb8, 1, 0, 0, 0, 0x0f, 0x05, 0xc3};

int main(int argc, char **argv) {
    REQUIRE(argc == 3 && chdir(argv[1]) == 0);
    int access = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *page = mmap(NULL, sizeof CODE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    ssize_t (*calls[2])(int, const void *, size_t) = {write, memcpy(page, CODE, sizeof CODE)};
    int files[2] = {creat("0", 0600), creat("0", 0600)};
    long totals[2] = {0, 0};
    for (long batch = 0; batch < 2 * atol(argv[2]) / BATCH; batch++) {
        int side = (batch ^ batch >> 1) & 1;
        long began = thread_cpu_ns();
        for (int call = 0; call < BATCH; call++) REQUIRE(calls[side](files[side], "x", 1) == 1);
        totals[side] += thread_cpu_ns() - began;
    }
    printf("%ld\n", totals[0] - totals[1]);
}
