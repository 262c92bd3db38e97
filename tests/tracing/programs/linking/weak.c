/* As a program or a library: says before `main` which of some weak references are bound, whether
   they are in its code or in its data. */
#include <stdio.h>

#define EACH(do) do(MPI_Init) do(MPI_File_write_at_c) do(pidfd_spawn) do(statx)
#define DECLARE(name) extern int name(void) __attribute__((weak));
#define STORE(name) name,
#define PRINT(name) printf(#name "=%d%d ", name != NULL, *stored++ != NULL);

EACH(DECLARE)

static int (*const volatile table[])(void) = {EACH(STORE)};

__attribute__((constructor)) static void say(void) {
    int (*const volatile *stored)(void) = table;
    EACH(PRINT)
    puts("");
}

int main(void) { return 0; }
