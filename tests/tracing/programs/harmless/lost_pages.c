// lost_pages WHERE HOW: names a file from a page, loses the page, and names it from there again.
#include "check.h"

static char in_executable[3 << 16];

static char *page_in(char *room) { return (char *)(((unsigned long)room + PAGE_BYTES - 1) & -(long)PAGE_BYTES); }

int main(int count, char **arguments) {
    CHECK(count == 3);
    // As in any program that has called `malloc`, libc then knows where the break is.
    CHECK(sbrk(PAGE_BYTES) != (void *)-1);
    char on_stack[3 << 16];
    const char *where = arguments[1], *how = arguments[2];
    int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, both = PROT_READ | PROT_WRITE;
    char *page = page_in(!strcmp(where, "stack")        ? on_stack
                         : !strcmp(where, "executable") ? in_executable
                         : !strcmp(where, "heap")       ? sbrk(3 * PAGE_BYTES)
                                                        : mmap(NULL, PAGE_BYTES, both, anonymous, -1, 0));
    append("file", 1);
    strcpy(page, "file");
    for (int i = 0; i < 500; i++) CHECK(access(page, F_OK) == 0);

    if (!strcmp(how, "mprotect")) CHECK(mprotect(page, PAGE_BYTES, PROT_NONE) == 0);
    if (!strcmp(how, "syscall")) CHECK(syscall(SYS_mprotect, page, PAGE_BYTES, PROT_NONE) == 0);
    if (!strcmp(how, "inline")) CHECK(unseen(SYS_mprotect, page, PAGE_BYTES, PROT_NONE) == 0);
    if (!strcmp(how, "mmap")) CHECK(mmap(page, PAGE_BYTES, PROT_NONE, anonymous | MAP_FIXED, -1, 0) == page);
    if (!strcmp(how, "munmap")) CHECK(munmap(page, PAGE_BYTES) == 0);
    if (!strcmp(how, "mremap")) {
        void *elsewhere = mmap(NULL, PAGE_BYTES, both, anonymous, -1, 0);
        CHECK(mremap(page, PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
    }
    if (!strcmp(how, "mremap_onto")) {
        void *closed = mmap(NULL, PAGE_BYTES, PROT_NONE, anonymous, -1, 0);
        CHECK(mremap(closed, PAGE_BYTES, PAGE_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
    }
    // Before Linux 6.13 there are no guard pages.
    if (!strcmp(how, "guard") && madvise(page, PAGE_BYTES, 102) != 0) CHECK(munmap(page, PAGE_BYTES) == 0);
    if (!strcmp(how, "brk")) CHECK(brk(page) == 0);
    if (!strcmp(how, "syscall_brk")) CHECK(syscall(SYS_brk, page) == (long)page);
    if (!strcmp(how, "fork")) {
        CHECK(madvise(page, PAGE_BYTES, MADV_DONTFORK) == 0);
        pid_t child = fork_by(syscall);
        if (child != 0) return reap(child), 0;
    }
    CHECK(access(page, F_OK) == -1 && errno == EFAULT);
    _exit(0);
}
