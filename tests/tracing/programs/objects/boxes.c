/* Follows a box with each kind of selection, on one dataset and through one dataspace. */
#include <hdf5.h>
#include <stdlib.h>

#define AT(...) (hsize_t[]){__VA_ARGS__}

static hid_t set, space;

static void put(void) {
    static int data[200];
    hid_t room = H5Screate_simple(1, AT(H5Sget_select_npoints(space)), NULL);
    if (H5Dwrite(set, H5T_NATIVE_INT, room, space, H5P_DEFAULT, data) < 0) exit(9);
}

static void box(void) {
    H5Sselect_hyperslab(space, H5S_SELECT_SET, AT(1, 2), NULL, AT(3, 4), NULL);
    put();
}

int main(void) {
    space = H5Screate_simple(2, AT(10, 20), NULL);
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    set = H5Dcreate2(file, "set", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    box(), box(), H5Sselect_hyperslab(space, H5S_SELECT_SET, AT(5, 0), NULL, AT(1, 1), AT(2, 20)), put();
    box(), H5Sselect_none(space), put();
    box(), H5Sselect_all(space), put();
    box(), H5Sselect_hyperslab(space, H5S_SELECT_SET, AT(0, 0), AT(2, 1), AT(2, 5), NULL), put();
    box(), H5Sselect_hyperslab(space, H5S_SELECT_OR, AT(6, 0), NULL, AT(1, 2), NULL), put();
    box(), H5Sselect_elements(space, H5S_SELECT_SET, 2, AT(0, 0, 4, 4)), put();
    return 0;
}
