/* The ranks write their interleaved cells one by one. The twin writes them collectively. */
#include "ranks.h"

enum { CELL = 256 };

int main(int argc, char **argv) {
    long cells = 10000 * scale_of(argc, argv);
    join();
    char *data = filled(cells * CELL);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "grid.bin", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);

    double began = begin_together();
    if (has_fault(argv)) {
        for (long n = 0; n < cells; n++) {
            MPI_Offset at = (n * ranks + rank) * CELL;
            MPI_File_write_at(file, at, data + n * CELL, CELL, MPI_BYTE, MPI_STATUS_IGNORE); // @fault
        }
    } else {
        MPI_Datatype own_cells;
        MPI_Type_vector(cells, CELL, ranks * CELL, MPI_BYTE, &own_cells);
        MPI_Type_commit(&own_cells);
        MPI_File_set_view(file, rank * CELL, MPI_BYTE, own_cells, "native", MPI_INFO_NULL);
        MPI_File_write_all(file, data, cells * CELL, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    MPI_File_close(&file);
    return finish_together(began);
}
