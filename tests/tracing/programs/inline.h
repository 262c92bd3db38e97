// A system call by an instruction in the caller's own code.
__attribute__((always_inline)) static inline long inline_call(long number, long a, long b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}
