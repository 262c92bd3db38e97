// What the programs need to know of the processor and of its Linux.
#pragma once
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES getpagesize()
#define STACK_OF_AT_LEAST(bytes) ((bytes) < PTHREAD_STACK_MIN ? PTHREAD_STACK_MIN : (bytes))

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#define FIRST_GLIBC_WITH_AT "GLIBC_2.4"
#define STAT_VERSION 1
#define READ_STACK_POINTER "mov %%rsp, %0"
#define FORK SYS_fork
#define SYS_READLINK SYS_readlink
// No jump can take the place of this instruction's neighbours.
#define UNSEEN_SYSCALL "endbr64; syscall; endbr64"
#define PLAIN_SYSCALL "syscall"
#define CALL_BY(instruction, number, a, b, c, d, e) ({ \
        long result = (number), words[] = {(long)(a), (long)(b), (long)(c), (long)(d), (long)(e)}; \
        register long fourth __asm__("r10") = words[3], fifth __asm__("r8") = words[4], sixth __asm__("r9") = 0; \
        __asm__ volatile(instruction : "+a"(result) : "D"(words[0]), "S"(words[1]), "d"(words[2]), \
                         "r"(fourth), "r"(fifth), "r"(sixth) : "rcx", "r11", "memory"); \
        result; \
    })
#else
#define FIRST_GLIBC "GLIBC_2.17"
#define FIRST_GLIBC_WITH_AT FIRST_GLIBC
#define STAT_VERSION 0
#define READ_STACK_POINTER "mov %0, sp"
#define FORK SYS_clone
#define SYS_READLINK SYS_readlinkat
// Only a branch leads to the instruction, past the jump that takes the place of its neighbour.
#define UNSEEN_SYSCALL "b 1f; mov x0, x0; 1: svc 0"
#define PLAIN_SYSCALL "svc 0"
#define CALL_BY(instruction, number, a, b, c, d, e) ({ \
        long words[] = {(number), (long)(a), (long)(b), (long)(c), (long)(d), (long)(e)}; \
        register long x8 __asm__("x8") = words[0], x0 __asm__("x0") = words[1], x1 __asm__("x1") = words[2], \
            x2 __asm__("x2") = words[3], x3 __asm__("x3") = words[4], x4 __asm__("x4") = words[5], x5 __asm__("x5") = 0; \
        __asm__ volatile(instruction : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory"); \
        x0; \
    })
#endif

#define WITH_FIVE(call, number, a, b, c, d, e, ...) call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
// A system call by an instruction in the caller's own code.
__attribute__((always_inline)) static inline long call_inline(long number, long a, long b, long c, long d, long e) {
    return CALL_BY(PLAIN_SYSCALL, number, a, b, c, d, e);
}
#define inline_call(...) WITH_FIVE(call_inline, __VA_ARGS__, 0, 0, 0, 0, 0)
// The same by one that is not rewritten.
#define call_unseen(...) CALL_BY(UNSEEN_SYSCALL, __VA_ARGS__)
#define unseen(...) WITH_FIVE(call_unseen, __VA_ARGS__, 0, 0, 0, 0, 0)
#define unseen_rename(from, to) unseen(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to)
// The kernel's own fork, by `syscall` or `unseen`.
#define fork_by(call) call(FORK, SIGCHLD, 0, 0, 0, 0)
