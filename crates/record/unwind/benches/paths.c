/* Families of stacks that share their innermost address and stack pointer. */
typedef void (*Probe)(void *);
#define ENTRY(name) __attribute__((noipa)) void name(Probe probe, void *data, long n)
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/* Each hexadecimal digit of n, lowest first, picks one frame. The digit 0 ends the stack. */
static void (*const next[16])(Probe, void *, long);
#define LEVEL(name) ENTRY(name) { next[n & 15](probe, data, n >> 4); KEEP_FRAME(); }
LEVEL(enter) LEVEL(l1) LEVEL(l2) LEVEL(l3) LEVEL(l4) LEVEL(l5)
LEVEL(l6) LEVEL(l7) LEVEL(l8) LEVEL(l9) LEVEL(l10)
ENTRY(bottom) { probe(data); }
static void (*const next[16])(Probe, void *, long) = {bottom, l1, l2, l3, l4, l5, l6, l7, l8, l9, l10};
