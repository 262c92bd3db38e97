/* Two ranks each write every other column of a dataset, collectively and with hints. The argument, if there
 * is one, is the length of a chunk's side. */
#include "common.h"
#include <hdf5.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Info info;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "65536");
    MPI_Info_set(info, "note", "=1,\033[2J");

    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER), list = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, info);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hsize_t side = argc > 1 ? atoi(argv[1]) : 0, count = 8 * 8;
    if (side) H5Pset_chunk(list, 2, (hsize_t[]){side, side});
    hid_t whole = H5Screate_simple(2, (hsize_t[]){8, 16}, side ? (hsize_t[]){H5S_UNLIMITED, 16} : NULL);
    hid_t file = H5Fcreate("progressive", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t set = H5Dcreate2(file, "heat, in K", H5T_NATIVE_INT, whole, H5P_DEFAULT, list, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){0, rank}, (hsize_t[]){1, 2}, (hsize_t[]){8, 8}, NULL);
    for (int turn = 0; turn < (side ? 2 : 1); turn++)
        OK(H5Dwrite(set, H5T_NATIVE_INT, H5Screate_simple(1, &count, NULL), whole, transfer, data));
    OK(H5Dclose(set));
    OK(H5Fclose(file));
    return MPI_Finalize();
}
