/* Another PMPI tool, which prints what it saw. */
#include <mpi.h>
#include <stdio.h>

static int inits, writes;

int MPI_Init(int *argc, char ***argv) {
    inits++;
    return PMPI_Init(argc, argv);
}

int MPI_File_write_at(MPI_File file, MPI_Offset at, const void *data, int count, MPI_Datatype type,
                      MPI_Status *status) {
    int code = PMPI_File_write_at(file, at, data, count, type, status);
    writes++;
    return code;
}

int MPI_Finalize(void) {
    printf("tool saw %d init and %d write\n", inits, writes);
    fflush(stdout);
    return PMPI_Finalize();
}
