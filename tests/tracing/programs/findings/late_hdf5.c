/* Rank 1 is late for each collective write of a dataset, by its own work or by its own I/O. */
#include <fcntl.h>
#include <hdf5.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static char row[1 << 16];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), how = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(how, H5FD_MPIO_COLLECTIVE);
    hid_t file = H5Fcreate("steps.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hsize_t shape[] = {2, sizeof row}, own[] = {1, sizeof row};
    hid_t space = H5Screate_simple(2, shape, NULL), memory = H5Screate_simple(2, own, NULL);
    hid_t set = H5Dcreate2(file, "v", H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){rank, 0}, NULL, own, NULL);
    int notes = open("notes", O_WRONLY | O_CREAT, 0644), scale = atoi(argv[2]);
    for (int step = 0; step < 5; step++) {
        if (rank == 1 && !strcmp(argv[1], "working"))
            usleep(80000 * scale); // @working
        for (int n = 0; rank == 1 && !strcmp(argv[1], "writing") && n < 50000 * scale; n++)
            if (write(notes, "x", 1) != 1) // @writing
                return 1;
        if (H5Dwrite(set, H5T_NATIVE_CHAR, memory, space, how, row) < 0)
            return 1;
    }
    H5Dclose(set);
    H5Fclose(file);
    return MPI_Finalize();
}
