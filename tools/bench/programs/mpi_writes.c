/* mpi_writes FOLDER WRITES
 *
 * Each rank makes WRITES 1-byte writes to a file of its own. Then all enter MPI_Finalize together,
 * and each prints when it went in and came out, on the clock that stamps files. */
#include "common.h"
#include <mpi.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    REQUIRE(argc == 3);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", argv[1], rank);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    REQUIRE(fd >= 0);
    for (long n = 0, writes = atol(argv[2]); n < writes; n++)
        REQUIRE(pwrite(fd, "x", 1, n) == 1);
    REQUIRE(close(fd) == 0);

    MPI_Barrier(MPI_COMM_WORLD);
    long entered = clock_ns(CLOCK_REALTIME);
    MPI_Finalize();
    printf("{\"entered_unix_ns\": %ld, \"left_unix_ns\": %ld}\n", entered,
           clock_ns(CLOCK_REALTIME));
}
