#include <sys/auxv.h>

/* Exits with 1 if the kernel started it in secure mode. */
int main(void) { return getauxval(AT_SECURE) != 0; }
