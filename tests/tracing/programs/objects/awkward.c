/* Opens datasets about which a careless question would fail, read the file or crash HDF5, and prints what
 * the program can see of that. With an argument, its error handler is of the first kind. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) ((call) >= 0 ? (void)0 : (printf("failed: %s\n", #call), exit(9)))
#define NONE H5P_DEFAULT

static int handled;
static herr_t new_handler(hid_t stack, void *count) { return ++*(int *)count, 0; }
static herr_t old_handler(void *count) { return ++*(int *)count, 0; }
static size_t passing(unsigned f, size_t n, const unsigned v[], size_t bytes, size_t *room, void **data) { return bytes; }

static hid_t timeless(hid_t class) {
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, 0);
    return list;
}

static hid_t chunked(void) {
    hid_t list = timeless(H5P_DATASET_CREATE);
    H5Pset_chunk(list, 1, (hsize_t[]){2});
    return list;
}

static void create(hid_t file, const char *name, hid_t type, hid_t list, const void *fill) {
    if (fill) OK(H5Pset_fill_value(list, type, fill));
    OK(H5Dclose(H5Dcreate2(file, name, type, H5Screate_simple(1, (hsize_t[]){4}, NULL), NONE, list, NONE)));
}

static hid_t record_of(hid_t member) {
    hid_t type = H5Tcreate(H5T_COMPOUND, 8 + H5Tget_size(member));
    H5Tinsert(type, "number", 0, H5T_NATIVE_LONG);
    H5Tinsert(type, "text", 8, member);
    return type;
}

int main(int argc, char **argv) {
    hid_t file = H5Fcreate("data.h5", H5F_ACC_TRUNC, timeless(H5P_FILE_CREATE), NONE);
    hid_t text = H5Tcopy(H5T_C_S1), fixed = H5Tcopy(H5T_C_S1), named = H5Tcopy(H5T_NATIVE_INT);
    H5Tset_size(text, H5T_VARIABLE);
    H5Tset_size(fixed, 8);
    struct { long number; const char *text; } fill = {1, "none"};
    create(file, "text", text, chunked(), &fill.text);
    create(file, "nested", record_of(H5Tarray_create2(text, 1, (hsize_t[]){1})), chunked(), &fill);
    create(file, "ragged", H5Tvlen_create(H5T_NATIVE_CHAR), chunked(), &(hvl_t){4, "none"});
    create(file, "table", record_of(fixed), chunked(), NULL);
    OK(H5Tcommit2(file, "type", named, NONE, timeless(H5P_DATATYPE_CREATE), NONE));
    create(file, "named", named, chunked(), NULL);
    OK(H5Tclose(named));
    hid_t list = chunked();
    OK(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, 300, 1, 1, "passing", NULL, NULL, passing}));
    OK(H5Pset_filter(list, 300, 0, 0, NULL));
    create(file, "filtered", H5T_NATIVE_INT, list, NULL);
    hid_t space = H5Screate_simple(1, (hsize_t[]){4}, NULL);
    OK(H5Pset_virtual(list = timeless(H5P_DATASET_CREATE), space, "absent.h5", "set", space));
    create(file, "virtual", H5T_NATIVE_INT, list, NULL);
    OK(H5Fclose(file));
    OK(H5close());

    OK(argc > 1 ? H5Eset_auto1(old_handler, &handled) : H5Eset_auto2(H5E_DEFAULT, new_handler, &handled));
    const char *names[] = {"text", "nested", "ragged", "table", "named", "filtered", "virtual"};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), own = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_cache(access, 0, 521, 12345, 0.75);
    H5Pset_chunk_cache(own, 521, 1 << 20, 0.75);
    for (int at = 0; at < 7; at++) {
        /* The dataset outlives the ids through which it was first opened. */
        hid_t files[3], sets[3];
        for (int turn = 0; turn < 3; turn++) OK(files[turn] = H5Fopen("data.h5", H5F_ACC_RDONLY, access));
        for (int turn = 0; turn < 3; turn++) {
            OK(sets[turn] = H5Dopen2(files[turn], names[at], at == 4 ? own : NONE));
            printf("%zd errors, %zd open; ", H5Eget_num(H5E_DEFAULT), H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL & ~H5F_OBJ_DATATYPE));
            if (turn == 1) OK(H5Dclose(sets[0])), OK(H5Fclose(files[0]));
        }
        for (int turn = 1; turn < 3; turn++) OK(H5Dclose(sets[turn])), OK(H5Fclose(files[turn]));
        printf("%d, ", H5Dclose(sets[0]));
        printf("%zd errors, %d handled, %zd open\n", H5Eget_num(H5E_DEFAULT), handled, H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL));
    }
    return 0;
}
