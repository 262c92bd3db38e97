/* The shapes that need x86-64's own instructions. */
#define FRAME_POINTER "rbp"
#define VDSO_HAS_TABLES 1

__attribute__((naked)) static void toggle_trap_flag(void) {
    __asm__("pushfq; .cfi_adjust_cfa_offset 8; xorq $0x100, (%rsp); popfq;"
            ".cfi_adjust_cfa_offset -8; ret");
}

/* Raises SIGTRAP after each instruction of the block. */
#define INTERRUPTED(...) toggle_trap_flag(); __VA_ARGS__ toggle_trap_flag()

/* push rax; mov rax, rdi; mov rdi, rsi; call rax; pop rax; ret */
static const unsigned char generated_code[] = {0x50, 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, 0x58, 0xc3};

#define CALL_PROBE "mov %rdi, %rax; mov %rsi, %rdi; call *%rax;"

__asm__(FUNCTION(without_table) "push %rax;" CALL_PROBE "pop %rax; ret");

/* Its table claims that the return address is at n. */
__asm__(FUNCTION(lying_table) ".cfi_startproc; push %rbx; lea 8(%rdx), %rbx; .cfi_def_cfa %rbx, 0;"
        CALL_PROBE "pop %rbx; ret; .cfi_endproc");

/* Its table makes it its own caller. */
__asm__(FUNCTION(circular_table) ".cfi_startproc; push %rax; .cfi_def_cfa_offset 0;"
        CALL_PROBE "pop %rax; ret; .cfi_endproc");

/* Its table's expression jumps to itself. */
__asm__(FUNCTION(endless_table) ".cfi_startproc; push %rax; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff;"
        CALL_PROBE "pop %rax; ret; .cfi_endproc");
