/* Each rank writes its own row of a variable in several ways. */
#include "common.h"
#include <pnetcdf.h>

int main(int argc, char **argv) {
    int rank, file, dimensions[2], heat, request, status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(ncmpi_create(MPI_COMM_WORLD, "data.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    OK(ncmpi_def_dim(file, "rank", NC_UNLIMITED, &dimensions[0]));
    OK(ncmpi_def_dim(file, "x", 10, &dimensions[1]));
    OK(ncmpi_def_var(file, "heat", NC_INT, 2, dimensions, &heat));
    OK(ncmpi_enddef(file));
    MPI_Offset start[] = {rank, 0}, count[] = {1, 10}, later[] = {rank, 6}, few[] = {1, 2};
    OK(ncmpi_put_vara_int_all(file, heat, start, count, (int *)data));
    OK(ncmpi_iput_varn(file, heat, 2, (MPI_Offset *[]){start, later}, (MPI_Offset *[]){few, few}, data, 4, MPI_INT, &request));
    OK(ncmpi_wait_all(file, 1, &request, &status));
    OK(ncmpi_mget_vara_int_all(file, 2, (int[]){heat, heat}, (MPI_Offset *[]){start, later}, (MPI_Offset *[]){few, few},
                               (int *[]){(int *)data, (int *)data + 2}));
    MPI_Datatype three;
    MPI_Type_vector(3, 1, 2, MPI_INT, &three);
    MPI_Type_commit(&three);
    OK(ncmpi_put_vard_all(file, heat, rank ? three : MPI_DATATYPE_NULL, data, rank ? 3 : 0, MPI_INT));
    OK(ncmpi_get_vard_all(file, heat, rank ? MPI_DATATYPE_NULL : three, data, rank ? 0 : 3, MPI_INT));
    OK(ncmpi_close(file));
    return MPI_Finalize();
}
