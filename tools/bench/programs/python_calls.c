/* The two ways of writing that python_calls.py compares. */
#include "common.h"
#include <sys/syscall.h>

void through_libc(int fd) { REQUIRE(write(fd, "x", 1) == 1); }

void raw(int fd) {
    long result;
    __asm__ volatile(BARE_SYSCALL
                     : "=a"(result)
                     : "a"(SYS_write), "D"(fd), "S"("x"), "d"(1)
                     : "rcx", "r11", "memory");
    REQUIRE(result == 1);
}
