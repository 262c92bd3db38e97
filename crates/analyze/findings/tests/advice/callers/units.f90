program units
  implicit none
  integer, parameter :: count = 30000
  real(8) :: values(count), again(count) = 0
  character(32) :: name, word
  integer(8) :: began, ended, rate
  integer :: way, n, u
  logical :: found

  call get_command_argument(1, name)
  call get_command_argument(2, word)
  read (word, *) way
  values = [(1d0/n, n=1, count)]
  open (newunit=u, file='in', access='stream')
  write (u) values
  close (u)

  call system_clock(began, rate)
  select case (name)
  case ('records'); call records()
  case ('direct'); call direct()
  case ('reopens'); call reopens()
  case ('inquiries'); call inquiries()
  case ('flushes'); call flushes()
  case ('text'); call text()
  case default; error stop 'no such caller'
  end select
  call system_clock(ended)
  print '(a, es12.5, a, i0, a)', '{"seconds": ', dble(ended - began)/rate, &
    ', "result": ', nint(1000*sum(again)), '}'

contains

  ! @advice Move whole arrays in one statement with access='stream'
  subroutine records()
    if (way == 0) then
      open (newunit=u, file='out', form='unformatted')
      do n = 1, count
        write (u) values(n)
      end do
    else
      open (newunit=u, file='out', access='stream')
      write (u) values
    end if
    close (u)
  end subroutine

  ! @advice Read whole arrays with access='stream'
  subroutine direct()
    if (way == 0) then
      open (newunit=u, file='in', access='direct', recl=8)
      do n = 1, count/10
        read (u, rec=mod(n*7919, count) + 1) again(n)
      end do
    else
      open (newunit=u, file='in', access='stream')
      read (u) values
      again(:count/10) = [(values(mod(n*7919, count) + 1), n=1, count/10)]
    end if
  end subroutine

  ! @advice OPEN the unit once
  subroutine reopens()
    do n = 1, count/10
      if (way == 0 .or. n == 1) open (newunit=u, file='out', position='append')
      write (u, *) n
      if (way == 0 .or. n == count/10) close (u)
    end do
  end subroutine

  ! @advice INQUIRE once
  subroutine inquiries()
    do n = 1, count
      if (way == 0 .or. n == 1) inquire (file='in', exist=found)
      if (found) again(n) = 1
    end do
  end subroutine

  ! @advice Move FLUSH out of the loop
  subroutine flushes()
    open (newunit=u, file='out')
    do n = 1, count
      write (u, '(a)') 'step'
      if (way == 0) flush (u)
    end do
    close (u)
  end subroutine

  ! @advice Keep the data binary: OPEN the unit
  subroutine text()
    if (way == 0) then
      open (newunit=u, file='out')
      write (u, *) values
      rewind (u)
      read (u, *) again
    else
      open (newunit=u, file='out', form='unformatted')
      write (u) values
      rewind (u)
      read (u) again
    end if
  end subroutine
end program
