//! The jumps of `link::private`, and the plain versions.

/// The instruction that jumps to the operand.
macro_rules! jump {
    () => {
        "jmp {0}"
    };
}

/// The instructions that jump to the address that the operand holds.
macro_rules! jump_through {
    () => {
        "jmp qword ptr [rip + {0}]"
    };
}

private! {
    memcpy | memmove = [
        "mov rax, rdi",
        // Backwards if the destination starts inside the source.
        "mov rcx, rdi", "sub rcx, rsi", "cmp rcx, rdx", "jae 3f",
        "2: mov cl, [rsi + rdx - 1]", "mov [rdi + rdx - 1], cl", "dec rdx", "jnz 2b",
        "3: mov rcx, rdx", "rep movsb",
    ];
    memset = ["mov r8, rdi", "mov eax, esi", "mov rcx, rdx", "rep stosb", "mov rax, r8"];
    memcmp | bcmp = [
        "xor eax, eax",
        "2: sub rdx, 1", "jb 3f",
        "movzx eax, byte ptr [rdi]", "movzx ecx, byte ptr [rsi]", "inc rdi", "inc rsi",
        "sub eax, ecx", "jz 2b",
        "3:",
    ];
    strlen = ["mov rax, -1", "2: inc rax", "cmp byte ptr [rdi + rax], 0", "jne 2b"];
    clock_gettime = ["mov eax, {}", "syscall"] with libc::SYS_clock_gettime;
}
