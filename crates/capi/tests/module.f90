! Every procedure of the Fortran module, and each code.
module cases
  use, intrinsic :: iso_c_binding
  use cenju
  implicit none
  integer(c_int) :: totals(0:2)
  integer :: newest(0:6)

contains

  recursive subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  recursive integer function next()
    next = mod(CJPeId() + 1, CJPeCount())
  end function

  recursive integer function previous()
    previous = mod(CJPeId() + CJPeCount() - 1, CJPeCount())
  end function

  recursive subroutine typed_int()
    use cenju, only: send => CJSendInt, asend => CJASendInt, recv => CJRecvInt, arecv => CJARecvInt, &
      alloc => CJAllocInt, put => CJPutInt, read => CJReadInt, get => CJGetInt
    integer(c_int) :: data(5), got(6)
    include "typed.inc"
  end subroutine

  recursive subroutine typed_lng()
    use cenju, only: send => CJSendLng, asend => CJASendLng, recv => CJRecvLng, arecv => CJARecvLng, &
      alloc => CJAllocLng, put => CJPutLng, read => CJReadLng, get => CJGetLng
    integer(c_int64_t) :: data(5), got(6)
    include "typed.inc"
  end subroutine

  recursive subroutine typed_flt()
    use cenju, only: send => CJSendFlt, asend => CJASendFlt, recv => CJRecvFlt, arecv => CJARecvFlt, &
      alloc => CJAllocFlt, put => CJPutFlt, read => CJReadFlt, get => CJGetFlt
    real(c_float) :: data(5), got(6)
    include "typed.inc"
  end subroutine

  recursive subroutine typed_dbl()
    use cenju, only: send => CJSendDbl, asend => CJASendDbl, recv => CJRecvDbl, arecv => CJARecvDbl, &
      alloc => CJAllocDbl, put => CJPutDbl, read => CJReadDbl, get => CJGetDbl
    real(c_double) :: data(5), got(6)
    include "typed.inc"
  end subroutine

  recursive subroutine bytes()
    integer(c_int) :: got(2), spaced(4), one
    integer :: block
    call CJASend(next(), [1_c_int, 2_c_int], c_sizeof(got))
    call CJARecv(previous(), got, c_sizeof(got))
    if (CJPeId() == 1) call CJSend(0, 2*got, c_sizeof(got))
    if (CJPeId() == 0) call CJRecv(1, got, c_sizeof(got))
    call expect(all(got == merge([2, 4], [1, 2], CJPeId() == 0)), "bytes")
    ! A section with gaps, and a scalar.
    spaced = [1, 2, 3, 4]
    call CJASend(next(), spaced(1:3:2), c_sizeof(got))
    call CJARecv(previous(), spaced(2:4:2), c_sizeof(got))
    call CJASend(next(), spaced(4), c_sizeof(one))
    call CJRecv(previous(), one, c_sizeof(one))
    call expect(all(spaced == [1, 1, 3, 3]) .and. one == 3, "sections")
    call CJAlloc(12_c_size_t, block)
    call CJPut(block, next(), 4_c_size_t, [7_c_int, 8_c_int], 8_c_size_t)
    call CJBarron(1)
    call CJBarrier(1)
    call CJRead(block, 0_c_size_t, got, 8_c_size_t)
    call expect(all(got == [0, 7]), "Read")
    call CJGet(block, next(), 8_c_size_t, got, 4_c_size_t)
    call expect(all(got == [8, 7]), "Get")
  end subroutine

  recursive subroutine add(term, total) bind(C)
    integer(c_int), intent(in), optional :: term
    integer(c_int), intent(out), optional :: total
    totals(CJPeId()) = totals(CJPeId()) + 1
    if (present(term)) totals(CJPeId()) = totals(CJPeId()) + term
    if (present(total)) total = totals(CJPeId())
  end subroutine

  recursive subroutine procedures()
    integer(c_int) :: term, total
    term = 9
    totals(CJPeId()) = 0
    call CJNbRpc(next(), c_funloc(add))
    call CJNbRpc(next(), c_funloc(add), term, c_sizeof(term))
    call CJRpc(next(), c_funloc(add), term, c_sizeof(term), total, c_sizeof(total))
    call expect(total == 21, "Rpc")
    call CJRpc(next(), c_funloc(add))
    call CJPoll()
    call CJSettle()
    call expect(all(totals == 22), "Settle")
  end subroutine

  recursive subroutine read_newest(unused, value) bind(C)
    integer(c_int), intent(in), optional :: unused
    integer(c_int), intent(out) :: value(1)
    if (.not. present(unused)) call CJReadInt(newest(CJPeId()), 0, 1, value, 1, 1)
  end subroutine

  recursive subroutine a_new_block_is_known_everywhere()
    integer(c_int) :: value
    integer :: turn
    do turn = 1, 200
      call CJAllocInt(1, newest(CJPeId()))
      call CJPutInt(newest(CJPeId()), next(), 0, 1, [int(turn, c_int)], 1, 1)
      call CJRpc(next(), c_funloc(read_newest), result=value, result_bytes=c_sizeof(value))
      call expect(value == turn, "the newest block")
    end do
  end subroutine

  recursive subroutine rows_and_scalars()
    real(c_double) :: matrix(3, 4), total
    integer :: i
    matrix = reshape([(i, i=1, 12)], [3, 4])
    call from_assumed_shape(matrix)
    call CJRecvDbl(0, matrix(1, :), 4, 1)
    call from_assumed_size(matrix)
    call CJRecvDbl(0, matrix(3, 1), 4, 3)
    call CJASendDbl(0, sum(matrix), 1, 1)
    call CJRecvDbl(0, total, 1, 1)
    call expect(nint(total) == 3*(2 + 5 + 8 + 11), "three copies of a row")
  end subroutine

  recursive subroutine from_assumed_shape(matrix)
    real(c_double), intent(in) :: matrix(:, :)
    call CJASendDbl(0, matrix(2, 1), 4, size(matrix, 1))
  end subroutine

  recursive subroutine from_assumed_size(matrix)
    real(c_double), intent(in) :: matrix(3, *)
    call CJASendDbl(0, matrix, 4, 3)
  end subroutine

  recursive subroutine strided_section()
    real(c_double) :: matrix(3, 4)
    matrix = 0
    call CJRecvDbl(0, matrix(2, :), 4, 3)
  end subroutine

  recursive subroutine gives_up()
    call CJFail("no input  ")
  end subroutine

  recursive subroutine no_length()
    call CJNbRpc(0, c_funloc(add), [1])
  end subroutine

  recursive subroutine deadlock()
    if (CJPeId() == 0) call CJSysBarrier()
  end subroutine

  recursive subroutine mismatch()
    integer :: block
    call CJAllocInt(CJPeId(), block)
  end subroutine

  recursive subroutine unreceived()
    call CJASendDbl(0, [1.0_c_double], 1, 1)
  end subroutine

  recursive subroutine no_memory()
    integer :: block
    call CJAlloc(huge(0_c_size_t), block)
  end subroutine

  subroutine fails(body, code)
    interface
      subroutine body()
      end subroutine
    end interface
    integer, intent(in) :: code
    integer :: status
    call CJClear()
    call CJForki(2, body, status)
    call expect(status == code, "the code")
    call expect(CJStatus() == code, "the code that sticks")
  end subroutine
end module

program tests
  use cases
  implicit none
  character(:), allocatable :: text

  call CJForki(3, typed_int)
  call CJForki(3, typed_lng)
  call CJForki(3, typed_flt)
  call CJForki(3, typed_dbl)
  call CJForki(1, rows_and_scalars)
  call CJForki(3, bytes)
  call CJForki(3, procedures)
  call CJForki(7, a_new_block_is_known_everywhere)
  call CJMessage(text)
  call expect(len(text) == 0, "no message")

  call CJSysBarrier()
  call expect(CJStatus() == CJ_OUTSIDE, "outside")
  call fails(no_length, CJ_MISUSE)
  call fails(strided_section, CJ_MISUSE)
  call CJMessage(text)
  call expect(index(text, "`CJRecvDbl`, but 4 elements, 3 apart, do not fit in an array of 4") > 0, text)
  call fails(deadlock, CJ_DEADLOCK)
  call fails(mismatch, CJ_MISMATCH)
  call fails(unreceived, CJ_UNRECEIVED)
  call fails(no_memory, CJ_LIMIT)
  call fails(gives_up, CJ_FAILED)
  call CJClear()
  ! The script looks for this message, and for a status other than 0.
  call CJForki(1, gives_up)
end program
