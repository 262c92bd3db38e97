/* One collective write interleaves the ranks value by value. The twin gives each one block. */
#include "ranks.h"

int main(int argc, char **argv) {
    long values = 200000 * scale_of(argc, argv);
    join();
    char *data = filled(values * 8);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "field.bin", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_Datatype own = MPI_DOUBLE;
    if (has_fault(argv)) {
        MPI_Type_vector(values, 1, ranks, MPI_DOUBLE, &own);
        MPI_Type_commit(&own);
    }

    double began = begin_together();
    MPI_Offset start = rank * 8 * (has_fault(argv) ? 1 : values);
    MPI_File_set_view(file, start, MPI_DOUBLE, own, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, data, values, MPI_DOUBLE, MPI_STATUS_IGNORE); // @fault
    MPI_File_close(&file);
    return finish_together(began);
}
