program variables
  use netcdf
  implicit none
  integer :: file, x, y, heat, error
  real :: values(3, 7) = 1
  error = nf90_create("data.nc", NF90_CLOBBER, file)
  error = nf90_def_dim(file, "x", 3, x)
  error = nf90_def_dim(file, "y", 7, y)
  error = nf90_def_var(file, "heat", NF90_FLOAT, [x, y], heat)
  error = nf90_enddef(file)
  error = nf90_put_var(file, heat, values) ! @write
  error = nf90_close(file)
end program
