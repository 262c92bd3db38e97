/* All of a program's MPI, in a library. */
#include "common.h"

int work(void) {
    int rank;
    MPI_File file;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(MPI_File_open(MPI_COMM_WORLD, "shared", CREATE, MPI_INFO_NULL, &file));
    OK(MPI_File_write_at(file, rank * 40, data, 10, MPI_INT, IGNORE)); // @write
    OK(MPI_File_close(&file));
    return MPI_Finalize();
}

int main(void) { return work(); }
