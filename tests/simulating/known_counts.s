# 3 + 1000 * 5 + 3 + 3 fetched instructions, 7 repeats, 2000 loads and 2008 stores.
    .globl _start
    .text
_start:
    mov $1000, %ebx
    lea buffer(%rip), %rdi
    xor %eax, %eax
again:
    call bump
    dec %ebx
    jnz again
    mov $8, %ecx
    cld
    rep stosb
    mov $60, %eax
    xor %edi, %edi
    syscall
bump:
    lock incl (%rdi)
    ret

# Valgrind names only the files that have data as well as code.
    .data
buffer:
    .zero 64
