// Three OpenMP threads work in turn, with a barrier after each turn.
#include <omp.h>

int main(void) {
#pragma omp parallel num_threads(3)
    for (int round = 0; round < 3; round++) {
        long x = 3;
        for (int i = 0; i < 5000 * (round == omp_get_thread_num()); i++)
            __asm__ volatile(".rept 8; imul %0, %0; .endr" : "+r"(x));
#pragma omp barrier
    }
}
