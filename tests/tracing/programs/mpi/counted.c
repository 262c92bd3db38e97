// Files that all ranks, some ranks and one rank use, at each layer.
#include "common.h"

static void through_mpi(int rank) {
    MPI_File file;
    MPI_Request request;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "access_style", "write_once");
    OK(MPI_File_open(MPI_COMM_WORLD, "together", CREATE | MPI_MODE_UNIQUE_OPEN, info, &file));
    for (int n = 0; n <= rank; n++)
        OK(MPI_File_write_at(file, 20000 + 4096 * rank + 200 * n, data, 50, MPI_INT, IGNORE)); // @independent
    OK(MPI_File_write_at_all(file, 1024 * rank, data, 1024, MPI_BYTE, IGNORE)); // @collective
    OK(MPI_File_sync(file));
    OK(MPI_File_read_at_all(file, 1024 * rank, data, 64, MPI_DOUBLE, IGNORE));
    OK(MPI_File_read_at(file, 1 << 20, data, 77, MPI_BYTE, IGNORE));
    OK(MPI_File_set_view(file, 8192, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    OK(MPI_File_set_view(file, 4096, MPI_INT, MPI_INT, "native", info));
    OK(MPI_File_write_at_all_begin(file, 10 * rank, data, 10, MPI_INT));
    OK(MPI_File_write_at_all_end(file, data, IGNORE));
    OK(MPI_File_iread_at(file, 10 * rank, data, 3, MPI_INT, &request));
    OK(MPI_Wait(&request, IGNORE));
    OK(MPI_File_close(&file));

    OK(MPI_File_open(MPI_COMM_SELF, "each", CREATE, MPI_INFO_NULL, &file));
    OK(MPI_File_write_at(file, 300 * rank, data, 300, MPI_BYTE, IGNORE));
    OK(MPI_File_close(&file));
}

static void through_libc(int rank) {
    int fd = open("all", O_CREAT | O_RDWR, 0644);
    for (int n = 0; n < 3 + rank; n++)
        if (pwrite(fd, data, 500 + rank, 4096 * (3 * n + rank)) < 0) exit(8);
    close(fd);
    if (rank != 1) {
        fd = open("some", O_CREAT | O_WRONLY, 0644);
        if (pwrite(fd, data, 10, 10 * rank) < 0 || close(fd)) exit(8);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    FILE *stream = fopen("all", "r");
    if (fread(data, 1, 100 + rank, stream) == 0 || fclose(stream)) exit(8);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    through_mpi(rank);
    through_libc(rank);
    return MPI_Finalize();
}
