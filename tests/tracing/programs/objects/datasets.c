/* Uses HDF5 in each way that is recorded, and prints what a tracer could have changed. */
#include <errno.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) ((call) >= 0 ? (void)0 : (printf("failed: %s\n", #call), exit(9)))
#define INT H5T_NATIVE_INT

static int data[400], handled;

static herr_t handler(hid_t stack, void *count) { return ++*(int *)count, 0; }

static hid_t room(hsize_t count) { return H5Screate_simple(1, &count, NULL); }

static hid_t timeless(hid_t class) {
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, 0);
    return list;
}

int main(void) {
    H5Eset_auto2(H5E_DEFAULT, handler, &handled);
    hid_t other = H5Fcreate("other.h5", H5F_ACC_EXCL, timeless(H5P_FILE_CREATE), H5P_DEFAULT);
    OK(H5Dclose(H5Dcreate2(other, "far", H5T_NATIVE_SHORT, room(5), H5P_DEFAULT, timeless(H5P_DATASET_CREATE), H5P_DEFAULT)));
    OK(H5Fclose(other));

    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE), H5P_DEFAULT);
    hid_t group = H5Gcreate2(file, "run", H5P_DEFAULT, timeless(H5P_GROUP_CREATE), H5P_DEFAULT);
    OK(H5Lcreate_external("other.h5", "far", file, "link", H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = H5Screate_simple(2, (hsize_t[]){10, 20}, (hsize_t[]){H5S_UNLIMITED, 20}), list = timeless(H5P_DATASET_CREATE);
    H5Pset_chunk(list, 2, (hsize_t[]){5, 4});
    H5Pset_shuffle(list);
    H5Pset_deflate(list, 1);
    hid_t grid = H5Dcreate2(group, "./grid", H5T_STD_I64LE, space, H5P_DEFAULT, list, H5P_DEFAULT);
    OK(H5Dwrite(grid, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data)); // @write
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){1, 2}, (hsize_t[]){1, 5}, (hsize_t[]){3, 4}, (hsize_t[]){1, 2});
    OK(H5Dwrite(grid, INT, room(24), space, H5P_DEFAULT, data));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){0, 3}, NULL, (hsize_t[]){1, 2}, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_OR, (hsize_t[]){4, 1}, NULL, (hsize_t[]){2, 5}, NULL);
    OK(H5Dread(grid, INT, room(12), space, H5P_DEFAULT, data));
    H5Sselect_elements(space, H5S_SELECT_SET, 3, (hsize_t[]){9, 9, 2, 7, 3, 3});
    OK(H5Dread(grid, INT, room(3), space, H5P_DEFAULT, data));
    OK(H5Dset_extent(grid, (hsize_t[]){15, 20}));
    OK(H5Dwrite(grid, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    OK(H5Fflush(file, H5F_SCOPE_LOCAL));

    /* The selections differ in size, and then the id is none. */
    errno = EDOM;
    printf("%d", H5Dwrite(grid, INT, room(7), space, H5P_DEFAULT, data));
    printf(" %d %zd errors, %d handled\n", errno, H5Eget_num(H5E_DEFAULT), handled);
    printf("%d", H5Dwrite(grid + 1000, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    printf(" %zd errors, %d handled\n", H5Eget_num(H5E_DEFAULT), handled);
    printf("%lld", (long long)H5Dopen2(file, "absent", H5P_DEFAULT));
    printf(" %zd errors, %d handled\n", H5Eget_num(H5E_DEFAULT), handled);
    printf("next ids: %llx %llx %llx\n", (long long)room(1), (long long)H5Tcopy(INT), (long long)timeless(H5P_DATASET_CREATE));
    OK(H5Dclose(grid));
    OK(H5Gclose(group));
    OK(H5Fclose(file));

    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_cache(access, 0, 521, 12345, 0.75);
    file = H5Fopen("data.h5", H5F_ACC_RDONLY, access);
    grid = H5Oopen(file, "/run/grid", H5P_DEFAULT);
    OK(H5Dread(grid, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data)); // @read
    hid_t far = H5Dopen2(file, "link", H5P_DEFAULT);
    OK(H5Dread(far, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    H5Iinc_ref(grid);
    OK(H5Idec_ref(grid));
    OK(H5Idec_ref(grid));
    printf("%llx %llx, %zd open, %zd errors, %d handled\n", (long long)file, (long long)far,
           H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), H5Eget_num(H5E_DEFAULT), handled);

    /* Ids start again, and this one comes from a function that is not recorded. */
    OK(H5close());
    file = H5Fopen("other.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    far = H5Oopen_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, 0, H5P_DEFAULT);
    OK(H5Dread(far, INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    hobj_ref_t reference;
    OK(H5Dclose(far));
    OK(H5Rcreate(&reference, file, "far", H5R_OBJECT, -1));
    OK(H5Dread(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference), INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
    return 0;
}
