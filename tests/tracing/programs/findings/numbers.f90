! numbers parsed SCALE
program numbers
  implicit none
  character(16) :: word
  integer :: scale, n, unit, values(4)

  call get_command_argument(2, word)
  read (word, *) scale
  open (newunit=unit, file='out', access='stream', status='replace')
  write (unit) repeat('1234567 2345678 3456789 4567890' // new_line('a'), 200000 * min(scale, 16))
  close (unit)
  open (newunit=unit, file='out')
  do n = 1, 200000 * min(scale, 16)
    read (unit, *) values ! @parsed
  end do
end program
