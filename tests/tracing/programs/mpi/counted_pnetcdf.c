/* Uses PnetCDF in each way that Darshan has a counter for. */
#include "common.h"
#include <pnetcdf.h>

#define AT(...) (MPI_Offset[]){__VA_ARGS__}

int main(int argc, char **argv) {
    int rank, size, file, dimensions[3], heat, mask, *numbers = (int *)data;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    OK(ncmpi_create(MPI_COMM_WORLD, "all.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    OK(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    OK(ncmpi_def_dim(file, "rank", size, &dimensions[1]));
    OK(ncmpi_def_dim(file, "x", 40, &dimensions[2]));
    OK(ncmpi_def_var(file, "heat", NC_INT, 3, dimensions, &heat));
    OK(ncmpi_def_var(file, "mask", NC_SHORT, 2, dimensions + 1, &mask));
    OK(ncmpi_enddef(file));
    OK(ncmpi_redef(file));
    OK(ncmpi_enddef(file));
    for (int time = 0; time < 8; time++) OK(ncmpi_put_vara_int_all(file, heat, AT(time, rank, 0), AT(1, 1, 40), numbers));
    for (int time = 0; time < 3; time++) OK(ncmpi_get_vars_int_all(file, heat, AT(time, rank, 1), AT(2, 1, 5), AT(1, 1, 3), numbers));
    OK(ncmpi_iput_varn_int(file, mask, 2, (MPI_Offset *[]){AT(rank, 0), AT(rank, 30)}, (MPI_Offset *[]){AT(1, 30), AT(1, 10)}, numbers, NULL));
    OK(ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));
    OK(ncmpi_sync(file));
    MPI_Datatype three;
    MPI_Type_vector(3, 1, 2, MPI_SHORT, &three);
    MPI_Type_commit(&three);
    OK(ncmpi_get_vard_all(file, mask, three, data, 3, MPI_SHORT));
    OK(ncmpi_begin_indep_data(file));
    OK(ncmpi_put_var1_int(file, heat, AT(0, rank, 7), numbers));
    OK(ncmpi_iget_var_int(file, heat, numbers, NULL));
    OK(ncmpi_wait(file, NC_REQ_ALL, NULL, NULL));
    OK(ncmpi_end_indep_data(file));
    OK(ncmpi_close(file));
    OK(ncmpi_open(MPI_COMM_WORLD, "all.nc", NC_NOWRITE, MPI_INFO_NULL, &file));
    OK(ncmpi_close(file));
    return MPI_Finalize();
}
