/* Opens a file with hints, and sets a view with holes and then one without. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Info info;
    MPI_File file;
    MPI_Datatype rows, tile;
    MPI_Init(&argc, &argv);
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "65536");
    MPI_Info_set(info, "access_token", "hunter2");
    OK(MPI_File_open(MPI_COMM_WORLD, "data", CREATE, info, &file));
    MPI_Type_vector(100, 5, 12, MPI_INT, &rows);
    MPI_Type_create_resized(rows, 0, 4800, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 64, MPI_INT, tile, "native", MPI_INFO_NULL));
    OK(MPI_File_set_view(file, 8, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL));
    OK(MPI_File_close(&file));
    return MPI_Finalize();
}
