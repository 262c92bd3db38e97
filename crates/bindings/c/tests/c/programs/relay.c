/* Each rank runs the task of the one before, inside that one's span, and submits the next. */
#define _DEFAULT_SOURCE
#include <mpi.h>
#include <unistd.h>
#include <wakeline.h>

int main(int argc, char **argv) {
    struct { wakeline_link link; wakeline_task task; } baton = {{{0}}, {0}};
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank > 0)
        MPI_Recv(&baton, sizeof baton, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    wakeline_span span = rank > 0 ? wakeline_begin_with("leg", &baton.link, WAKELINE_SAME_ROUND)
                                  : wakeline_begin_with("start", NULL, 7);
    if (rank > 0) {
        wakeline_task_run run = wakeline_task_begin(baton.task);
        usleep(1000);
        wakeline_task_end(run);
    }
    if (rank + 1 < ranks) {
        wakeline_task before = baton.task;
        wakeline_task_submit("carry", NULL, 0, &before, rank > 0, &baton.task);
        baton.link = wakeline_current();
        MPI_Send(&baton, sizeof baton, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD);
    }
    wakeline_end(span);
    return MPI_Finalize();
}
