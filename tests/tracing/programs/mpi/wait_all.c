/* Two collective writes to two files, which ROMIO carries out while the program waits for both. */
#include "common.h"

int main(int argc, char **argv) {
    const char *names[] = {"ufs:first", "ufs:second"};
    int rank;
    MPI_Info hints;
    MPI_File files[2];
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "romio_cb_write", "enable");
    for (int n = 0; n < 2; n++) OK(MPI_File_open(MPI_COMM_WORLD, names[n], CREATE, hints, &files[n]));
    for (int n = 0; n < 2; n++) OK(MPI_File_iwrite_at_all(files[n], rank * 8, data, 8, MPI_BYTE, &requests[n]));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    for (int n = 0; n < 2; n++) OK(MPI_File_close(&files[n]));
    MPI_Info_free(&hints);
    return MPI_Finalize();
}
