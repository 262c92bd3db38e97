module grid
  integer, volatile :: calls = 0
  interface
    subroutine probe() bind(c)
    end subroutine
  end interface
contains
  subroutine dump()
    call probe() ! @dump
    calls = calls + 1
  end subroutine
end module

subroutine checkpoint()
  use grid
  call dump() ! @checkpoint
  calls = calls + 1
end subroutine

program model
  use grid
  call checkpoint() ! @model
  calls = calls + 1
end program
