/* The beginning and the end of an MPI example. */
#include "common.h"
#include <mpi.h>

static int rank, ranks;

static inline void join(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline double begin_together(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return now();
}

static inline int finish_together(double began) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        finish(began);
    return MPI_Finalize();
}
