/* Each rank writes 10 bytes. Once all have, the job goes on as the argument says. */
#include "common.h"
#include <signal.h>

static void wait_until(const char *path) {
    while (access(path, F_OK) != 0) usleep(10000);
}

int main(int argc, char **argv) {
    const char *ending = argv[1];
    int rank;
    MPI_File file;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(MPI_File_open(MPI_COMM_SELF, "shared", CREATE, MPI_INFO_NULL, &file));
    OK(MPI_File_write_at(file, rank * 10, data, 10, MPI_BYTE, IGNORE)); // @write
    OK(MPI_File_close(&file));
    MPI_Barrier(MPI_COMM_WORLD);

    if (strcmp(ending, "pause") == 0) {
        if (rank == 0) APPEND("paused", 0);
        wait_until("resume");
    }
    if (strcmp(ending, "no-finalize") == 0 && rank == 1) return 4;
    if (strcmp(ending, "abort") == 0 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(ending, "signal") == 0 && rank == 1) raise(SIGVTALRM);
    if (strcmp(ending, "kill") == 0 && rank == 1) raise(SIGKILL);
    if (strcmp(ending, "pause") != 0 && strcmp(ending, "well") != 0) wait_until("never");
    return MPI_Finalize();
}
