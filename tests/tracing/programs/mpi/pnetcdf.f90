program parallel
  use mpi
  use pnetcdf
  implicit none
  integer :: file, x, heat, error, values(5) = 1
  call MPI_Init(error)
  error = nf90mpi_create(MPI_COMM_WORLD, "data.nc", NF90_CLOBBER, MPI_INFO_NULL, file)
  error = nf90mpi_def_dim(file, "x", 5_MPI_OFFSET_KIND, x)
  error = nf90mpi_def_var(file, "heat", NF90_INT, [x], heat)
  error = nf90mpi_enddef(file)
  error = nf90mpi_put_var_all(file, heat, values)
  error = nf90mpi_close(file)
  call MPI_Finalize(error)
end program
