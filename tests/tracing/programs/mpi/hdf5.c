/* Each rank writes its own 4,000 bytes of one dataset, collectively, and prints where they lie. */
#include "common.h"
#include <hdf5.h>

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hsize_t count = 1000, all = count * size, start = count * rank;
    hid_t whole = H5Screate_simple(1, &all, NULL), part = H5Screate_simple(1, &count, NULL);
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t set = H5Dcreate2(file, "set", H5T_NATIVE_INT, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, &start, NULL, &count, NULL);
    OK(H5Dwrite(set, H5T_NATIVE_INT, part, whole, transfer, data)); // @write
    if (rank == 0) printf("%llu", (unsigned long long)H5Dget_offset(set));
    OK(H5Dclose(set));
    OK(H5Fclose(file));
    return MPI_Finalize();
}
