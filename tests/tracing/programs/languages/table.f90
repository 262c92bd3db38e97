program table
  implicit none
  integer :: unit, row, status, total
  character(len=16) :: text

  open(newunit=unit, file='table', status='new') ! @open
  do row = 0, 19999
    write(unit, '(I0)') row ! @write
  end do
  close(unit) ! @close

  total = 0
  open(newunit=unit, file='table', status='old')
  do
    read(unit, '(A)', iostat=status) text ! @read
    if (status /= 0) exit
    total = total + len_trim(text) + 1
  end do
  print '(I0)', total
  stop 3
end program
