/* Two ranks start two more. Each of the four runs the task, named after its world and rank. */
#include "common.h"

int main(int argc, char **argv) {
    int rank;
    char command[32];
    MPI_Comm parent, others;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    snprintf(command, sizeof command, "../task t%d", rank + (parent == MPI_COMM_NULL ? 0 : 2));
    others = parent;
    if (parent == MPI_COMM_NULL)
        OK(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                          MPI_ERRCODES_IGNORE));
    if (system(command) != 0) return 1;
    MPI_Comm_disconnect(&others);
    return MPI_Finalize();
}
