/* Has many files open, and many requests outstanding on each, all at once. */
#include "common.h"

enum { FILES = 800, EACH = 25 };

int main(int argc, char **argv) {
    static MPI_File files[FILES];
    static MPI_Request requests[FILES * EACH];
    MPI_Init(&argc, &argv);
    for (int file = 0; file < FILES; file++) {
        sprintf(data, "%d", file);
        OK(MPI_File_open(MPI_COMM_SELF, data, CREATE, MPI_INFO_NULL, &files[file]));
    }
    for (int index = 0; index < FILES * EACH; index++)
        OK(MPI_File_iwrite_at(files[index / EACH], index % EACH, data, 1, MPI_BYTE, &requests[index]));
    for (int index = 0; index < FILES * EACH; index++) OK(MPI_Wait(&requests[index], IGNORE));
    for (int file = 0; file < FILES; file++) OK(MPI_File_close(&files[file]));
    return MPI_Finalize();
}
