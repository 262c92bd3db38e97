/* Each rank writes a record of a netCDF-4 variable collectively. Then one reads alone, while HDF5 reads its
 * metadata collectively, so that a question of the tracer's that read the file would hang. */
#include "common.h"
#include <netcdf.h>
#include <netcdf_par.h>

int main(int argc, char **argv) {
    int rank, file, dimensions[2], heat;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(nc_create_par("data.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    OK(nc_def_dim(file, "rank", NC_UNLIMITED, &dimensions[0]));
    OK(nc_def_dim(file, "x", 10, &dimensions[1]));
    OK(nc_def_var(file, "heat", NC_INT, 2, dimensions, &heat));
    OK(nc_enddef(file));
    OK(nc_var_par_access(file, heat, NC_COLLECTIVE));
    size_t start[] = {rank, 0}, count[] = {1, 10};
    OK(nc_put_vara_int(file, heat, start, count, (int *)data));
    OK(nc_close(file));

    OK(nc_open_par("data.nc", NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    OK(nc_inq_varndims(file, heat, dimensions));
    if (rank == 1) OK(nc_get_vara_int(file, heat, start, count, (int *)data));
    OK(nc_close(file));
    return MPI_Finalize();
}
