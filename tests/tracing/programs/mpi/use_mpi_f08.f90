program use_mpi_f08
  use mpi_f08
  implicit none
  integer :: rank, values(10) = 1
  integer(MPI_OFFSET_KIND) :: offset
  type(MPI_File) :: file
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  offset = rank * 40
  call MPI_File_write_at(file, offset, values, 10, MPI_INTEGER, MPI_STATUS_IGNORE) ! @write
  call MPI_File_iread_at(file, offset, values, 5, MPI_INTEGER, request) ! @read
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_File_close(file)
  call MPI_Finalize()
end program
