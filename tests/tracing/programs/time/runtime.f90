! Spends a third of a second of CPU time in Fortran's runtime: in READ if it has an argument, or else
! in MATMUL.
program runtime
  real(8) :: a(200, 200), b(200, 200), spent = 0
  call random_number(a)
  open (10, file='numbers')
  write (10, *) a(:, :20)
  do while (spent < 0.33)
    if (command_argument_count() > 0) then
      rewind (10)
      read (10, *) b(:, :20)
    else
      b = matmul(a, a)
    end if
    call cpu_time(spent)
  end do
  print *, b(1, 1)
end program
