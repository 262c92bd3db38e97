/* Writes a dataset of `count` integers with whichever HDF5 it was linked with. */
#include <hdf5.h>

int save(const char *path, int count) {
    static int data[100];
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, (hsize_t[]){count}, NULL);
    hid_t set = H5Dcreate2(file, "set", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) || H5Dclose(set) || H5Fclose(file);
}
