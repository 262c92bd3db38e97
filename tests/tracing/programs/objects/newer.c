/* The functions that HDF5 1.14 added. */
#include <hdf5.h>

int main(void) {
    static int data[8];
    hid_t events = H5EScreate(), sets[2], types[] = {H5T_NATIVE_INT, H5T_NATIVE_INT}, all[] = {H5S_ALL, H5S_ALL};
    hid_t file = H5Fcreate_async("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT, events);
    for (hsize_t at = 0, count = 4; at < 2; at++, count *= 2) {
        hid_t space = H5Screate_simple(1, &count, NULL);
        sets[at] = H5Dcreate_async(file, at ? "b" : "a", types[0], space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT, events);
    }
    int failed = H5Dwrite_multi(2, sets, types, all, all, H5P_DEFAULT, (const void *[]){data, data});
    hid_t again = H5Dopen_async(file, "b", H5P_DEFAULT, events);
    return failed || H5Dread_async(again, types[0], H5S_BLOCK, H5S_ALL, H5P_DEFAULT, data, events);
}
