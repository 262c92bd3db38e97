/* Writes that begin anywhere in a view with holes. Each is filled with a number of its own:
 * 1000 times the rank, plus its place among that rank's writes, from 1. */
#include "common.h"

static int rank, written, values[16];

static int *next(void) {
    written++;
    for (int n = 0; n < 16; n++) values[n] = 1000 * rank + written;
    return values;
}

int main(int argc, char **argv) {
    MPI_File file;
    MPI_Request request;
    MPI_Datatype pieces, tile;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(MPI_File_open(MPI_COMM_WORLD, "shared", CREATE, MPI_INFO_NULL, &file));

    for (int count = 1; count <= 3; count++) {
        OK(MPI_File_write_shared(file, next(), count, MPI_INT, IGNORE));
        OK(MPI_File_iwrite_shared(file, next(), count, MPI_INT, &request));
        OK(MPI_Wait(&request, IGNORE));
    }
    MPI_Barrier(MPI_COMM_WORLD);

    /* A tile of 16 integers begins with a hole, and shows 3 and then 2 of them. */
    MPI_Type_indexed(2, (int[]){3, 2}, (int[]){2, 9}, MPI_INT, &pieces);
    MPI_Type_create_resized(pieces, 0, 64, &tile);
    MPI_Type_commit(&tile);
    OK(MPI_File_set_view(file, 4096 * (rank + 1), MPI_INT, tile, "native", MPI_INFO_NULL));
    for (int count = 1; count <= 7; count++) {
        OK(MPI_File_write(file, next(), count, MPI_INT, IGNORE));
        OK(MPI_File_write_at(file, 100 + 8 * count, next(), count, MPI_INT, IGNORE));
    }
    OK(MPI_File_seek(file, 43, MPI_SEEK_SET));
    OK(MPI_File_write_all(file, next(), 4, MPI_INT, IGNORE));
    OK(MPI_File_write(file, next(), 2, MPI_INT, IGNORE));
    OK(MPI_File_close(&file));
    MPI_Type_free(&pieces);
    MPI_Type_free(&tile);
    return MPI_Finalize();
}
