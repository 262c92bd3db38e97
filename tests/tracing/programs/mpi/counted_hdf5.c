/* Uses HDF5 in each way that Darshan has a counter for. */
#include "common.h"
#include <hdf5.h>

#define H5(call) OK((call) < 0)
#define INT H5T_NATIVE_INT
#define NONE H5P_DEFAULT

static hid_t room(hsize_t count) { return H5Screate_simple(1, &count, NULL); }

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), together = H5Pcreate(H5P_DATASET_XFER), chunks = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE);
    H5Pset_chunk(chunks, 2, (hsize_t[]){2, 10});

    hid_t file = H5Fcreate("all.h5", H5F_ACC_TRUNC, NONE, access), space = H5Screate_simple(2, (hsize_t[]){4 * size, 20}, NULL);
    hid_t grid = H5Dcreate2(file, "grid", H5T_STD_I32LE, space, NONE, chunks, NONE);
    hid_t plain = H5Dcreate1(file, "plain", H5T_STD_I64LE, space, NONE);
    hsize_t row = 4 * rank;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){row, 0}, NULL, (hsize_t[]){4, 20}, NULL);
    for (int turn = 0; turn < 8; turn++) H5(H5Dwrite(grid, INT, room(80), space, together, data));
    H5(H5Dwrite(plain, INT, room(80), space, NONE, data));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){row, 1}, (hsize_t[]){1, 5}, (hsize_t[]){3, 4}, (hsize_t[]){1, 2});
    for (int turn = 0; turn < 3; turn++) H5(H5Dread(grid, INT, room(24), space, NONE, data));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){row, 3}, NULL, (hsize_t[]){1, 2}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_OR, (hsize_t[]){row + 2, 1}, NULL, (hsize_t[]){2, 5}, NULL);
    H5(H5Dwrite(grid, INT, room(12), space, NONE, data));
    H5Sselect_elements(space, H5S_SELECT_SET, 2, (hsize_t[]){row, 9, row + 1, 7});
    H5(H5Dread(plain, INT, room(2), space, NONE, data));
    H5(H5Fflush(file, H5F_SCOPE_LOCAL));
    H5(H5Dclose(grid));
    H5(H5Dclose(plain));
    H5(H5Fclose(file));

    if (rank == 1) {
        file = H5Fcreate("one.h5", H5F_ACC_TRUNC, NONE, NONE);
        H5(H5Dclose(H5Dcreate2(file, "line", H5T_STD_I16LE, room(600), NONE, NONE, NONE)));
        H5(H5Fclose(file));
        hid_t line = H5Oopen(file = H5Fopen("one.h5", H5F_ACC_RDWR, NONE), "line", NONE);
        H5(H5Dwrite(line, INT, H5S_ALL, H5S_ALL, NONE, data));
        H5(H5Dflush(line));
        H5(H5Oclose(line));
        H5(H5Fclose(file));
    }
    return MPI_Finalize();
}
