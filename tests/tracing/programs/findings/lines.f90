! lines flushed SCALE
program lines
  character(len=16) :: word
  integer :: scale, n
  call get_command_argument(2, word)
  read (word, *) scale
  open (10, file='out')
  do n = 1, 20000 * scale
    write (10, *) n
    flush (10) ! @flushed
  end do
end program
