/* A whole rank's life, with few collectives. With N ranks, `shared` ends up 320 N bytes long. */
#include "common.h"
#include <sys/wait.h>

int main(int argc, char **argv) {
    int rank, size;
    char own[32];
    MPI_File file;
    MPI_Datatype block, strided;

    APPEND("early", 3); // @early
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    memset(data, 'a' + rank, sizeof data);

    OK(MPI_File_open(MPI_COMM_WORLD, "shared", CREATE, MPI_INFO_NULL, &file)); // @open
    for (int round = 0; round < 2; round++)
        OK(MPI_File_write_at(file, (round * size + rank) * 64, data, 16, MPI_INT, IGNORE)); // @at
    OK(MPI_File_read_at(file, rank * 64, data, 5, MPI_INT, IGNORE)); // @read

    /* From byte 128 N on, each rank sees one block in every N. */
    MPI_Type_contiguous(16, MPI_INT, &block);
    MPI_Type_create_resized(block, 0, 64 * size, &strided);
    MPI_Type_commit(&strided);
    OK(MPI_File_set_view(file, (2 * size + rank) * 64, MPI_INT, strided, "native", MPI_INFO_NULL)); // @view
    for (int round = 0; round < 2; round++)
        OK(MPI_File_write(file, data, 16, MPI_INT, IGNORE)); // @strided
    OK(MPI_File_write_at_all(file, 32, data, 16, MPI_INT, IGNORE)); // @collective
    OK(MPI_File_close(&file)); // @close
    MPI_Type_free(&block);
    MPI_Type_free(&strided);

    snprintf(own, sizeof own, "own-%d", rank);
    APPEND(own, 100 + rank); // @own
    if (fork() == 0) {
        APPEND("child", 5); // @child
        execlp("sh", "sh", "-c", "printf 123456 >> shell", NULL);
        _exit(1);
    }
    wait(NULL);
    MPI_Finalize();
    APPEND("late", 7); // @late
    return 0;
}
