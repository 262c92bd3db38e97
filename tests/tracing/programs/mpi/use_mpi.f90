program use_mpi
  use mpi
  implicit none
  integer :: rank, file, request, error, values(10) = 1
  integer(MPI_OFFSET_KIND) :: offset

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, error)
  offset = rank * 40
  call MPI_File_write_at(file, offset, values, 10, MPI_INTEGER, MPI_STATUS_IGNORE, error) ! @write
  call MPI_File_iread_at(file, offset, values, 5, MPI_INTEGER, request, error) ! @read
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_File_close(file, error)
  call MPI_Finalize(error)
end program
