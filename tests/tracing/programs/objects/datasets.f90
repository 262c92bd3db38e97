program datasets
  use hdf5
  implicit none
  integer(hid_t) :: file, space, set
  integer(hsize_t) :: lengths(2) = [3, 7]
  integer :: values(3, 7) = 1, error
  call h5open_f(error)
  call h5fcreate_f("data.h5", H5F_ACC_TRUNC_F, file, error)
  call h5screate_simple_f(2, lengths, space, error)
  call h5dcreate_f(file, "values", H5T_NATIVE_INTEGER, space, set, error)
  call h5dwrite_f(set, H5T_NATIVE_INTEGER, values, lengths, error)
  call h5dclose_f(set, error)
  call h5fclose_f(file, error)
end program
