/* A file with one HDF5 dataset of bytes, in two dimensions. */
#include "common.h"
#include <hdf5.h>

static hid_t file;

/* Chunks, which are compressed if `level` is not 0. */
static inline hid_t chunks(hsize_t rows, hsize_t columns, int level) {
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(layout, 2, (hsize_t[]){rows, columns});
    if (level)
        H5Pset_deflate(layout, level);
    return layout;
}

/* Writes the dataset, and opens it anew with a chunk cache of that size. */
static inline hid_t stored(hsize_t rows, hsize_t columns, hid_t layout, size_t cache_bytes) {
    file = H5Fcreate("field.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(2, (hsize_t[]){rows, columns}, NULL);
    hid_t set = H5Dcreate2(file, "v", H5T_NATIVE_CHAR, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    char *values = filled(rows * columns);
    CHECK(H5Dwrite(set, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    CHECK(H5Dclose(set) >= 0);
    free(values);
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, 521, cache_bytes, 0.75);
    return H5Dopen2(file, "v", access);
}

/* A macro, so that the call is on the line that uses it. */
#define READ(set, row, column, rows, columns, values) \
    do { \
        hsize_t start[] = {row, column}, count[] = {rows, columns}; \
        hid_t part = H5Dget_space(set), memory = H5Screate_simple(2, count, NULL); \
        H5Sselect_hyperslab(part, H5S_SELECT_SET, start, NULL, count, NULL); \
        CHECK(H5Dread(set, H5T_NATIVE_CHAR, memory, part, H5P_DEFAULT, values) >= 0); \
        H5Sclose(part); \
        H5Sclose(memory); \
    } while (0)
