/* Runs `probe(data)` for a number of instructions, then leaves it by a jump out of a handler. */
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf way_out;
static volatile long remaining;

static void on_step(int number) {
    if (--remaining == 0) siglongjmp(way_out, 1);
}

__attribute__((naked)) static void toggle_trap_flag(void) {
    __asm__("pushfq; xorq $0x100, (%rsp); popfq; ret");
}

void abandon_after(void (*probe)(void *), void *data, long instructions) {
    remaining = instructions;
    signal(SIGTRAP, on_step);
    if (sigsetjmp(way_out, 1)) return;
    toggle_trap_flag();
    probe(data);
    toggle_trap_flag();
}
