/* Datasets that get their names late, a name that is used twice, and a group that has none. */
#include <hdf5.h>

static hid_t written(hid_t file, const char *name, int rank, const hsize_t *shape) {
    static int values[64];
    hid_t space = H5Screate_simple(rank, shape, NULL), timeless = H5Pcreate(H5P_DATASET_CREATE);
    // Otherwise the file's bytes depend on the second in which it was written.
    H5Pset_obj_track_times(timeless, 0);
    hid_t set = name ? H5Dcreate2(file, name, H5T_NATIVE_INT, space, 0, timeless, 0)
                     : H5Dcreate_anon(file, H5T_NATIVE_INT, space, timeless, 0);
    H5Dwrite(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, 0, values);
    return set;
}

static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *data) {
    int values[64];
    hid_t set = H5Dopen2(group, name, 0);
    H5Dread(set, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, 0, values);
    return H5Dclose(set);
}

int main(void) {
    hid_t file = H5Fcreate("names.h5", H5F_ACC_TRUNC, 0, 0), group = H5Gcreate2(file, "run", 0, 0, 0);
    hid_t first = written(file, NULL, 1, (hsize_t[]){7}), second = written(file, NULL, 1, (hsize_t[]){3});
    H5Olink(first, group, "first", 0, 0);
    H5Olink(second, group, "/second", 0, 0);
    H5Olink(second, file, "alias", 0, 0);

    H5Dclose(written(file, "twice", 1, (hsize_t[]){10}));
    H5Ldelete(file, "twice", 0);
    H5Dclose(written(file, "twice", 2, (hsize_t[]){4, 5}));

    hobj_ref_t reference;
    H5Rcreate(&reference, file, "run", H5R_OBJECT, -1);
    return H5Literate(H5Rdereference2(file, 0, H5R_OBJECT, &reference), H5_INDEX_NAME, H5_ITER_INC, NULL, visit, NULL);
}
