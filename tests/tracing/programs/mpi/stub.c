/* A serial stand-in for MPI, of the kind that solver libraries ship, or with -DPROGRAM its user. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

#ifdef PROGRAM
int main(void) {
    int first = MPI_Init(NULL, NULL);
    printf("%d %d", first, MPI_Finalize());
    return 0;
}
#else
int MPI_Init(int *argc, char ***argv) { return argc || argv ? 0 : 41; }
int MPI_Finalize(void) { return 42; }
#endif
