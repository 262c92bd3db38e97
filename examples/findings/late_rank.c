/* The last rank does everybody's work before each collective write. The twin shares it out. */
#include "ranks.h"

int main(int argc, char **argv) {
    long steps = 5 * scale_of(argc, argv);
    join();
    int shares = !has_fault(argv) ? 1 : rank == ranks - 1 ? ranks : 0;
    char *data = filled(MIB / 8);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "steps.bin", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);

    double began = begin_together();
    for (long step = 0; step < steps; step++) {
        /* Sleeping stands for work, so that the ranks need no core each. */
        usleep(shares * 40000); // @fault
        usleep(45000);          /* What all ranks do. */
        MPI_Offset start = (step * ranks + rank) * (MIB / 8);
        MPI_File_set_view(file, start, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, data, MIB / 8, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return finish_together(began);
}
