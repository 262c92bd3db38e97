/* Writes and reads a netCDF file: a classic one, or with an argument, netCDF-4. */
#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>

#define OK(call) ((call) == NC_NOERR ? (void)0 : (printf("failed: %s\n", #call), exit(9)))

int main(int argc, char **argv) {
    static double data[100];
    int file, dimensions[2], heat;
    OK(nc_create("data.nc", argc > 1 ? NC_NETCDF4 : 0, &file));
    OK(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    OK(nc_def_dim(file, "x", 12, &dimensions[1]));
    OK(nc_def_var(file, "heat", NC_FLOAT, 2, dimensions, &heat));
    if (argc > 1) {
        OK(nc_def_var_chunking(file, heat, NC_CHUNKED, (size_t[]){1, 6}));
        OK(nc_def_var_deflate(file, heat, 0, 1, 1));
    }
    OK(nc_enddef(file));
    OK(nc_put_vara_double(file, heat, (size_t[]){0, 0}, (size_t[]){3, 12}, data)); // @write
    OK(nc_put_var1_double(file, heat, (size_t[]){4, 1}, data));
    printf("%d\n", nc_put_var1_double(file, heat, (size_t[]){0, 12}, data));
    printf("%d\n", nc_put_var_double(file + (5 << 16), heat, data));
    OK(nc_sync(file));
    OK(nc_close(file));
    OK(nc_open("data.nc", NC_NOWRITE, &file));
    OK(nc_get_vars_double(file, heat, (size_t[]){1, 2}, (size_t[]){2, 3}, (ptrdiff_t[]){1, 4}, data));
    OK(nc_get_var_double(file, heat, data));
    OK(nc_close(file));
    return nc_open("absent.nc", NC_NOWRITE, &file) == NC_NOERR;
}
