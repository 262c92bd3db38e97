/* HDF5, netCDF and PnetCDF. Each file holds one array of bytes. */
#include <hdf5.h>
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <pnetcdf.h>

#include "caller.h"

#define NC(call) CHECK((call) == NC_NOERR)

enum { ROWS = 10000, ROW = 128 };

static hid_t file;

static hid_t on_all_ranks(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    return access;
}

static hid_t dataset(hid_t access, hsize_t rows, hsize_t columns, hid_t layout, hid_t cache) {
    file = H5Fcreate(access ? "shared" : numbered(rank), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t space = H5Screate_simple(2, (hsize_t[]){rows, columns}, NULL);
    hid_t set = H5Dcreate2(file, "v", H5T_NATIVE_CHAR, space, H5P_DEFAULT, layout, cache);
    begin();
    return set;
}

static hid_t chunks(hsize_t rows, hsize_t columns) {
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(layout, 2, (hsize_t[]){rows, columns});
    return layout;
}

static void put(hid_t set, hsize_t row, hsize_t column, hsize_t rows, hsize_t columns, hid_t how) {
    hsize_t count[] = {rows, columns};
    hid_t part = H5Dget_space(set), memory = H5Screate_simple(2, count, NULL);
    H5Sselect_hyperslab(part, H5S_SELECT_SET, (hsize_t[]){row, column}, NULL, count, NULL);
    CHECK(H5Dwrite(set, H5T_NATIVE_CHAR, memory, part, how, data) >= 0);
    H5Sclose(part);
    H5Sclose(memory);
}

static long closed(hid_t set) {
    long points = H5Sget_simple_extent_npoints(H5Dget_space(set));
    CHECK(H5Dclose(set) >= 0 && H5Fclose(file) >= 0);
    return points;
}

static long hdf5_rows(long in_chunk, long in_call) {
    hid_t set = dataset(H5P_DEFAULT, ROWS, ROW, chunks(in_chunk, ROW), H5P_DEFAULT);
    FOR(n, ROWS / in_call) put(set, n * in_call, 0, in_call, ROW, H5P_DEFAULT);
    return closed(set);
}

// @advice Pass that shape to H5Pset_chunk
// @advice Enlarge the chunks; or
long hdf5_chunks(int way) { return hdf5_rows(way ? 1000 : 1, 1000); }

// @advice Select more of the dataset
// @advice Enlarge the chunks; or
long hdf5_selections(int way) { return hdf5_rows(ROWS, way ? 1000 : 1); }

// @advice(2) Move whole chunks at a time, or enlarge the chunk cache (in C, H5P
long hdf5_cache(int way) {
    hid_t layout = chunks(16, MIB / 8), cache = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_deflate(layout, 1);
    H5Pset_chunk_cache(cache, 521, way == 2 ? SIZE : MIB, 0.75);
    hid_t set = dataset(H5P_DEFAULT, 16, MIB / 8, layout, cache);
    long rows = way == 1 ? 16 : 1;
    FOR(n, 16 / rows) put(set, n * rows, 0, rows, MIB / 8, H5P_DEFAULT);
    return closed(set);
}

// @advice Select all of a rank's pieces for one call
long hdf5_columns(int way) {
    hid_t how = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_dxpl_mpio(how, way ? H5FD_MPIO_COLLECTIVE : H5FD_MPIO_INDEPENDENT);
    hid_t set = dataset(on_all_ranks(), 20000, ranks * 64, H5P_DEFAULT, H5P_DEFAULT);
    long rows = way ? 20000 : 1;
    FOR(n, 20000 / rows) put(set, n, rank * 64, rows, 64, how);
    return closed(set);
}

// @advice Select disjoint hyperslabs
long hdf5_overlap(int way) {
    hid_t set = dataset(on_all_ranks(), ranks, SIZE / ranks, H5P_DEFAULT, H5P_DEFAULT);
    FOR(step, 40) put(set, way ? rank : 0, 0, way ? 1 : ranks, SIZE / ranks, H5P_DEFAULT);
    return closed(set);
}

/* Updates every other tile of a file that is not in the cache. */
// @advice Align the file's objects
long hdf5_alignment(int way) {
    enum { TILE = 16 << 10, TILES = SIZE / TILE };
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_sieve_buf_size(access, 0);
    if (way)
        H5Pset_alignment(access, TILE, 4096);
    if (rank)
        return begin(), begin(), 0;
    hid_t set = dataset(access, TILES, TILE, H5P_DEFAULT, H5P_DEFAULT);
    put(set, 0, 0, TILES, TILE, H5P_DEFAULT);
    cold(create("shared"));
    FOR(n, TILES / 2) put(set, 2 * n, 0, 1, TILE, H5P_DEFAULT);
    return closed(set);
}

static int variable(int id, size_t rows, size_t columns) {
    int dimensions[2], v;
    NC(nc_def_dim(id, "row", rows, dimensions));
    NC(nc_def_dim(id, "column", columns, dimensions + 1));
    NC(nc_def_var(id, "v", NC_CHAR, 2, dimensions, &v));
    return v;
}

static long put_rows(int id, int v, size_t total, size_t rows, size_t columns) {
    NC(nc_enddef(id));
    begin();
    FOR(n, total / rows)
    NC(nc_put_vara_text(id, v, (size_t[]){n * rows, 0}, (size_t[]){rows, columns}, data));
    return nc_close(id);
}

static long netcdf_rows(size_t in_chunk, size_t in_call) {
    int id;
    NC(nc_create(numbered(rank), NC_NETCDF4, &id));
    int v = variable(id, ROWS, ROW);
    NC(nc_def_var_chunking(id, v, NC_CHUNKED, (size_t[]){in_chunk, ROW}));
    NC(nc_set_var_chunk_cache(id, v, MIB, 521, 0.75));
    return put_rows(id, v, ROWS, in_call, ROW);
}

// @advice Pass that shape to nc_def_var_chunking
long netcdf_chunks(int way) { return netcdf_rows(way ? 1000 : 1, 1000); }

// @advice Move a whole slab in each call
long netcdf_slabs(int way) { return netcdf_rows(ROWS, way ? 1000 : 1); }

// @advice(2) Move whole chunks at a time, or enlarge the chunk cache (in C, nc_
long netcdf_cache(int way) {
    int id;
    NC(nc_create(numbered(rank), NC_NETCDF4, &id));
    int v = variable(id, 16, MIB / 8);
    NC(nc_def_var_chunking(id, v, NC_CHUNKED, (size_t[]){16, MIB / 8}));
    NC(nc_def_var_deflate(id, v, 0, 1, 1));
    NC(nc_set_var_chunk_cache(id, v, way == 2 ? SIZE : MIB, 521, 0.75));
    return put_rows(id, v, 16, way == 1 ? 16 : 1, MIB / 8);
}

// @advice Move all of a rank's pieces in one collective call
long netcdf_columns(int way) {
    int id;
    NC(nc_create_par("shared", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &id));
    int v = variable(id, 20000, ranks * 64);
    NC(nc_enddef(id));
    NC(nc_var_par_access(id, v, way ? NC_COLLECTIVE : NC_INDEPENDENT));
    begin();
    size_t count[] = {way ? 20000 : 1, 64};
    FOR(n, 20000 / count[0]) NC(nc_put_vara_text(id, v, (size_t[]){n, rank * 64}, count, data));
    return nc_close(id);
}

// @advice Move all of a rank's pieces in one collective call
long pnetcdf_columns(int way) {
    int id, dimensions[2], v;
    NC(ncmpi_create(MPI_COMM_WORLD, "shared", NC_CLOBBER, MPI_INFO_NULL, &id));
    NC(ncmpi_def_dim(id, "row", 20000, dimensions));
    NC(ncmpi_def_dim(id, "column", ranks * 64, dimensions + 1));
    NC(ncmpi_def_var(id, "v", NC_CHAR, 2, dimensions, &v));
    NC(ncmpi_enddef(id));
    if (way == 0)
        NC(ncmpi_begin_indep_data(id));
    begin();
    MPI_Offset start[] = {0, rank * 64}, count[] = {way ? 20000 : 1, 64};
    for (; start[0] < 20000; start[0] += count[0])
        NC((way ? ncmpi_put_vara_text_all : ncmpi_put_vara_text)(id, v, start, count, data));
    return ncmpi_close(id);
}
