/* The shapes that need AArch64's own instructions. */
#define FRAME_POINTER "x28"
#define VDSO_HAS_TABLES 0

/* A program cannot step itself here, so the block is repeated under a timer that raises SIGTRAP. */
#define INTERRUPTED(...) \
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGTRAP, ._sigev_un._tid = gettid()}; \
    struct itimerspec left, soon = {.it_value.tv_nsec = 300000}; \
    timer_t timer; \
    if (timer_create(CLOCK_MONOTONIC, &event, &timer)) abort(); \
    for (int round = 0; round < 150 && !timer_settime(timer, 0, &soon, 0); round++) { \
        do for (int turn = 0; turn < 10; turn++) __VA_ARGS__ \
        while (!timer_gettime(timer, &left) && left.it_value.tv_nsec); \
    } \
    timer_delete(timer)

/* str x30, [sp, -16]!; mov x2, x0; mov x0, x1; blr x2; ldr x30, [sp], 16; ret */
static const unsigned generated_code[] = {0xf81f0ffe, 0xaa0003e2, 0xaa0103e0, 0xd63f0040, 0xf84107fe, 0xd65f03c0};

#define PUSH "hint 34; stp x19, x30, [sp, -16]!;"
#define CALL_PROBE "mov x3, x0; mov x0, x1; blr x3; ldp x19, x30, [sp], 16; ret;"

__asm__(FUNCTION(without_table) PUSH CALL_PROBE);

/* Its table claims that the return address is at n. */
__asm__(FUNCTION(lying_table) ".cfi_startproc;" PUSH "add x19, x2, 8; .cfi_def_cfa x19, 0; .cfi_offset x30, -8;"
        CALL_PROBE ".cfi_endproc");

/* Its table makes it its own caller. */
__asm__(FUNCTION(circular_table) ".cfi_startproc;" PUSH CALL_PROBE ".cfi_endproc");

/* Its table's expression jumps to itself. */
__asm__(FUNCTION(endless_table) ".cfi_startproc;" PUSH ".cfi_offset x30, -8; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff;"
        CALL_PROBE ".cfi_endproc");
