/* gathered FILE MIB: each rank writes so much in one collective call, through one aggregator. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, bytes = atoi(argv[2]) << 20;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_write", "enable");
    MPI_Info_set(hints, "cb_nodes", "1");
    MPI_File file;
    if (MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, hints, &file)) return 1;
    char *data = calloc(bytes, 1);
    MPI_File_write_at_all(file, (MPI_Offset)rank * bytes, data, bytes, MPI_BYTE, MPI_STATUS_IGNORE); // @write
    MPI_File_close(&file);
    return MPI_Finalize();
}
