/* Attributes are added to a netCDF file that has its data. The twin leaves the header room. */
#include "common.h"
#include <netcdf.h>

#define NC(call) CHECK((call) == NC_NOERR)

enum { SIZE = 8 * MIB };

int main(int argc, char **argv) {
    long notes = 16 * scale_of(argc, argv);
    int file, dimension, variable;
    NC(nc_create("field.nc", NC_64BIT_OFFSET, &file));
    NC(nc_set_fill(file, NC_NOFILL, &(int){0}));
    NC(nc_def_dim(file, "x", SIZE, &dimension));
    NC(nc_def_var(file, "v", NC_CHAR, 1, &dimension, &variable));
    NC(has_fault(argv) ? nc_enddef(file) : nc__enddef(file, 65536, 4, 65536, 4));
    NC(nc_put_var_text(file, variable, filled(SIZE)));
    double began = now();
    for (long n = 0; n < notes; n++) {
        char name[32];
        snprintf(name, sizeof name, "note%ld", n);
        NC(nc_redef(file));
        NC(nc_put_att_text(file, variable, name, 4, "done"));
        NC(nc_enddef(file)); // @fault
    }
    NC(nc_close(file));
    return finish(began);
}
