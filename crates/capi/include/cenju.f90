! The primitives of NEC's Cenju, on threads. Compile this file with your program. cenju.h describes
! each call. Here they are subroutines, and CJStatus() gives the failure that sticks.
!
! The PEs share COMMON, SAVE and module data, which Cenju's did not. A local variable with an initial
! value is SAVE. Declare what the PEs run RECURSIVE, or the compiler may share its local arrays too.
module cenju
  use, intrinsic :: iso_c_binding
  implicit none
  private

  public :: CJForki, CJPeId, CJPeCount, CJStatus, CJMessage, CJClear, CJFail
  public :: CJSysBarrier, CJBarron, CJBarrier, CJRpc, CJNbRpc, CJPoll, CJSettle, CJFree
  public :: CJSend, CJSendInt, CJSendLng, CJSendFlt, CJSendDbl
  public :: CJASend, CJASendInt, CJASendLng, CJASendFlt, CJASendDbl
  public :: CJRecv, CJRecvInt, CJRecvLng, CJRecvFlt, CJRecvDbl
  public :: CJARecv, CJARecvInt, CJARecvLng, CJARecvFlt, CJARecvDbl
  public :: CJAlloc, CJAllocInt, CJAllocLng, CJAllocFlt, CJAllocDbl
  public :: CJPut, CJPutInt, CJPutLng, CJPutFlt, CJPutDbl
  public :: CJRead, CJReadInt, CJReadLng, CJReadFlt, CJReadDbl
  public :: CJGet, CJGetInt, CJGetLng, CJGetFlt, CJGetDbl

  integer, parameter, public :: CJ_OK = 0, CJ_OUTSIDE = 1, CJ_MISUSE = 2, CJ_MISMATCH = 3, &
    CJ_DEADLOCK = 4, CJ_UNRECEIVED = 5, CJ_LIMIT = 6, CJ_FAILED = 7

  integer, parameter :: long = c_ptrdiff_t

  abstract interface
    subroutine job()
    end subroutine
  end interface

  type :: carrier
    procedure(job), pointer, nopass :: body
  end type

  ! The shapes of the C functions.
  abstract interface
    integer(c_int) function plain() bind(C)
      import
    end function
    integer(c_int) function on_number(number) bind(C)
      import
      integer(c_int), value :: number
    end function
    integer(c_int) function message(pe, buffer, bytes) bind(C)
      import
      integer(c_int), value :: pe
      type(c_ptr), value :: buffer
      integer(long), value :: bytes
    end function
    integer(c_int) function strided_message(pe, buffer, count, stride) bind(C)
      import
      integer(c_int), value :: pe
      type(c_ptr), value :: buffer
      integer(long), value :: count, stride
    end function
    integer(c_int) function allocation(count, block) bind(C)
      import
      integer(long), value :: count
      integer(c_int), intent(out) :: block
    end function
    integer(c_int) function own(block, offset, buffer, bytes) bind(C)
      import
      integer(c_int), value :: block
      type(c_ptr), value :: buffer
      integer(long), value :: offset, bytes
    end function
    integer(c_int) function strided_own(block, offset, step, buffer, count, stride) bind(C)
      import
      integer(c_int), value :: block
      type(c_ptr), value :: buffer
      integer(long), value :: offset, step, count, stride
    end function
    integer(c_int) function remote(block, pe, offset, buffer, bytes) bind(C)
      import
      integer(c_int), value :: block, pe
      type(c_ptr), value :: buffer
      integer(long), value :: offset, bytes
    end function
    integer(c_int) function strided_remote(block, pe, offset, step, buffer, count, stride) bind(C)
      import
      integer(c_int), value :: block, pe
      type(c_ptr), value :: buffer
      integer(long), value :: offset, step, count, stride
    end function
  end interface

  procedure(plain), bind(C, name="CJPeId") :: c_CJPeId
  procedure(plain), bind(C, name="CJPeCount") :: c_CJPeCount
  procedure(plain), bind(C, name="CJStatus") :: c_CJStatus
  procedure(plain), bind(C, name="CJSysBarrier") :: c_CJSysBarrier
  procedure(plain), bind(C, name="CJPoll") :: c_CJPoll
  procedure(plain), bind(C, name="CJSettle") :: c_CJSettle
  procedure(on_number), bind(C, name="CJBarron") :: c_CJBarron
  procedure(on_number), bind(C, name="CJBarrier") :: c_CJBarrier
  procedure(on_number), bind(C, name="CJFree") :: c_CJFree
  procedure(message), bind(C, name="CJSend") :: c_CJSend
  procedure(strided_message), bind(C, name="CJSendInt") :: c_CJSendInt
  procedure(strided_message), bind(C, name="CJSendLng") :: c_CJSendLng
  procedure(strided_message), bind(C, name="CJSendFlt") :: c_CJSendFlt
  procedure(strided_message), bind(C, name="CJSendDbl") :: c_CJSendDbl
  procedure(message), bind(C, name="CJASend") :: c_CJASend
  procedure(strided_message), bind(C, name="CJASendInt") :: c_CJASendInt
  procedure(strided_message), bind(C, name="CJASendLng") :: c_CJASendLng
  procedure(strided_message), bind(C, name="CJASendFlt") :: c_CJASendFlt
  procedure(strided_message), bind(C, name="CJASendDbl") :: c_CJASendDbl
  procedure(message), bind(C, name="CJRecv") :: c_CJRecv
  procedure(strided_message), bind(C, name="CJRecvInt") :: c_CJRecvInt
  procedure(strided_message), bind(C, name="CJRecvLng") :: c_CJRecvLng
  procedure(strided_message), bind(C, name="CJRecvFlt") :: c_CJRecvFlt
  procedure(strided_message), bind(C, name="CJRecvDbl") :: c_CJRecvDbl
  procedure(message), bind(C, name="CJARecv") :: c_CJARecv
  procedure(strided_message), bind(C, name="CJARecvInt") :: c_CJARecvInt
  procedure(strided_message), bind(C, name="CJARecvLng") :: c_CJARecvLng
  procedure(strided_message), bind(C, name="CJARecvFlt") :: c_CJARecvFlt
  procedure(strided_message), bind(C, name="CJARecvDbl") :: c_CJARecvDbl
  procedure(allocation), bind(C, name="CJAlloc") :: c_CJAlloc
  procedure(allocation), bind(C, name="CJAllocInt") :: c_CJAllocInt
  procedure(allocation), bind(C, name="CJAllocLng") :: c_CJAllocLng
  procedure(allocation), bind(C, name="CJAllocFlt") :: c_CJAllocFlt
  procedure(allocation), bind(C, name="CJAllocDbl") :: c_CJAllocDbl
  procedure(own), bind(C, name="CJRead") :: c_CJRead
  procedure(strided_own), bind(C, name="CJReadInt") :: c_CJReadInt
  procedure(strided_own), bind(C, name="CJReadLng") :: c_CJReadLng
  procedure(strided_own), bind(C, name="CJReadFlt") :: c_CJReadFlt
  procedure(strided_own), bind(C, name="CJReadDbl") :: c_CJReadDbl
  procedure(remote), bind(C, name="CJPut") :: c_CJPut
  procedure(strided_remote), bind(C, name="CJPutInt") :: c_CJPutInt
  procedure(strided_remote), bind(C, name="CJPutLng") :: c_CJPutLng
  procedure(strided_remote), bind(C, name="CJPutFlt") :: c_CJPutFlt
  procedure(strided_remote), bind(C, name="CJPutDbl") :: c_CJPutDbl
  procedure(remote), bind(C, name="CJGet") :: c_CJGet
  procedure(strided_remote), bind(C, name="CJGetInt") :: c_CJGetInt
  procedure(strided_remote), bind(C, name="CJGetLng") :: c_CJGetLng
  procedure(strided_remote), bind(C, name="CJGetFlt") :: c_CJGetFlt
  procedure(strided_remote), bind(C, name="CJGetDbl") :: c_CJGetDbl

  interface
    integer(c_int) function c_CJForki(pes, body, argument) bind(C, name="CJForki")
      import
      integer(c_int), value :: pes
      type(c_funptr), value :: body
      type(c_ptr), value :: argument
    end function
    integer(c_int) function c_CJRpc(to, procedure, argument, argument_bytes, result, result_bytes) &
        bind(C, name="CJRpc")
      import
      integer(c_int), value :: to
      type(c_funptr), value :: procedure
      type(c_ptr), value :: argument, result
      integer(long), value :: argument_bytes, result_bytes
    end function
    integer(c_int) function c_CJNbRpc(to, procedure, argument, bytes) bind(C, name="CJNbRpc")
      import
      integer(c_int), value :: to
      type(c_funptr), value :: procedure
      type(c_ptr), value :: argument
      integer(long), value :: bytes
    end function
    integer(c_int) function c_CJFail(reason) bind(C, name="CJFail")
      import
      character(kind=c_char), intent(in) :: reason(*)
    end function
    type(c_ptr) function c_CJMessage() bind(C, name="CJMessage")
      import
    end function
    subroutine cenju_overrun(name, count, stride, elements) bind(C, name="cenju_overrun")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(long), value :: count, stride, elements
    end subroutine
    subroutine CJClear() bind(C, name="CJClear")
    end subroutine
    integer(c_size_t) function strlen(text) bind(C, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Without `status`, a failure stops the program with its message.
  recursive subroutine CJForki(pes, body, status)
    integer, intent(in) :: pes
    procedure(job) :: body
    integer, intent(out), optional :: status
    type(carrier), target :: carried
    character(:), allocatable :: text
    integer :: code
    carried%body => body
    code = c_CJForki(narrow(pes), c_funloc(run_carried), c_loc(carried))
    if (present(status)) then
      status = code
    else if (code /= CJ_OK) then
      call CJMessage(text)
      error stop text
    end if
  end subroutine

  recursive subroutine run_carried(argument) bind(C, name="")
    type(c_ptr), value :: argument
    type(carrier), pointer :: carried
    call c_f_pointer(argument, carried)
    call carried%body()
  end subroutine

  ! A subroutine, since gfortran keeps the length of a function's allocatable text in static memory.
  recursive subroutine CJMessage(text)
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    type(c_ptr) :: address
    integer :: i
    address = c_CJMessage()
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: text)
    do i = 1, size(letters)
      text(i:i) = letters(i)
    end do
  end subroutine

  recursive subroutine CJFail(reason)
    character(*), intent(in) :: reason
    integer :: code
    code = c_CJFail(trim(reason)//c_null_char)
  end subroutine

  ! `procedure` is c_funloc of a BIND(C) subroutine of an argument and a result.
  recursive subroutine CJRpc(to, procedure, argument, argument_bytes, result, result_bytes)
    integer, intent(in) :: to
    type(c_funptr), value :: procedure
    type(*), intent(in), optional, contiguous, target :: argument(..)
    type(*), intent(inout), optional, contiguous, target :: result(..)
    integer(c_size_t), intent(in), optional :: argument_bytes, result_bytes
    integer :: code
    code = c_CJRpc(narrow(to), procedure, &
                   address_of(argument), length(argument_bytes, present(argument)), &
                   address_of(result), length(result_bytes, present(result)))
  end subroutine

  recursive subroutine CJNbRpc(to, procedure, argument, argument_bytes)
    integer, intent(in) :: to
    type(c_funptr), value :: procedure
    type(*), intent(in), optional, contiguous, target :: argument(..)
    integer(c_size_t), intent(in), optional :: argument_bytes
    integer :: code
    code = c_CJNbRpc(narrow(to), procedure, &
                     address_of(argument), length(argument_bytes, present(argument)))
  end subroutine

  recursive type(c_ptr) function address_of(buffer)
    type(*), optional, target :: buffer(..)
    address_of = c_null_ptr
    if (present(buffer)) address_of = c_loc(buffer)
  end function

  ! Fails the run if the elements would overrun an array. A scalar may be where a longer run starts,
  ! and an assumed-size array has a negative size.
  recursive type(c_ptr) function checked(name, buffer, count, stride)
    character(*), intent(in) :: name
    type(*), target :: buffer(..)
    integer, intent(in) :: count, stride
    integer(long) :: elements
    checked = address_of(buffer)
    elements = size(buffer, kind=long)
    if (rank(buffer) == 0 .or. elements < 0 .or. count < 1 .or. stride < 1) return
    if (elements > 0 .and. count - 1 <= (elements - 1)/stride) return
    call cenju_overrun(name//c_null_char, wide(count), wide(stride), elements)
  end function

  ! A buffer that comes without its length gets one that the library refuses.
  recursive integer(long) function length(bytes, has_buffer)
    integer(c_size_t), intent(in), optional :: bytes
    logical, intent(in) :: has_buffer
    length = merge(-1, 0, has_buffer)
    if (present(bytes)) length = bytes
  end function

  ! The default integer may be wider than C's.
  recursive integer(c_int) function narrow(number)
    integer, intent(in) :: number
    narrow = int(max(-int(huge(narrow)), min(number, int(huge(narrow)))), c_int)
  end function

  recursive integer(long) function wide(number)
    integer, intent(in) :: number
    wide = number
  end function

  recursive integer function CJPeId()
    CJPeId = c_CJPeId()
  end function

  recursive integer function CJPeCount()
    CJPeCount = c_CJPeCount()
  end function

  recursive integer function CJStatus()
    CJStatus = c_CJStatus()
  end function

  recursive subroutine CJSysBarrier()
    integer :: code
    code = c_CJSysBarrier()
  end subroutine

  recursive subroutine CJPoll()
    integer :: code
    code = c_CJPoll()
  end subroutine

  recursive subroutine CJSettle()
    integer :: code
    code = c_CJSettle()
  end subroutine

  recursive subroutine CJBarron(master)
    integer, intent(in) :: master
    integer :: code
    code = c_CJBarron(narrow(master))
  end subroutine

  recursive subroutine CJBarrier(master)
    integer, intent(in) :: master
    integer :: code
    code = c_CJBarrier(narrow(master))
  end subroutine

  recursive subroutine CJFree(block)
    integer, intent(in) :: block
    integer :: code
    code = c_CJFree(narrow(block))
  end subroutine

  recursive subroutine CJSend(to, data, bytes)
    integer, intent(in) :: to
    type(*), intent(in), contiguous, target :: data(..)
    integer(c_size_t), intent(in) :: bytes
    integer :: code
    code = c_CJSend(narrow(to), address_of(data), int(bytes, long))
  end subroutine

  recursive subroutine CJSendInt(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    integer(c_int), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJSendInt(narrow(to), &
                       checked("CJSendInt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJSendLng(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    integer(c_int64_t), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJSendLng(narrow(to), &
                       checked("CJSendLng", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJSendFlt(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    real(c_float), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJSendFlt(narrow(to), &
                       checked("CJSendFlt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJSendDbl(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    real(c_double), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJSendDbl(narrow(to), &
                       checked("CJSendDbl", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJASend(to, data, bytes)
    integer, intent(in) :: to
    type(*), intent(in), contiguous, target :: data(..)
    integer(c_size_t), intent(in) :: bytes
    integer :: code
    code = c_CJASend(narrow(to), address_of(data), int(bytes, long))
  end subroutine

  recursive subroutine CJASendInt(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    integer(c_int), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJASendInt(narrow(to), &
                        checked("CJASendInt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJASendLng(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    integer(c_int64_t), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJASendLng(narrow(to), &
                        checked("CJASendLng", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJASendFlt(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    real(c_float), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJASendFlt(narrow(to), &
                        checked("CJASendFlt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJASendDbl(to, data, count, stride)
    integer, intent(in) :: to, count, stride
    real(c_double), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJASendDbl(narrow(to), &
                        checked("CJASendDbl", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJRecv(from, buffer, bytes)
    integer, intent(in) :: from
    type(*), intent(inout), contiguous, target :: buffer(..)
    integer(c_size_t), intent(in) :: bytes
    integer :: code
    code = c_CJRecv(narrow(from), address_of(buffer), int(bytes, long))
  end subroutine

  recursive subroutine CJRecvInt(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    integer(c_int), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJRecvInt(narrow(from), &
                       checked("CJRecvInt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJRecvLng(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    integer(c_int64_t), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJRecvLng(narrow(from), &
                       checked("CJRecvLng", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJRecvFlt(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    real(c_float), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJRecvFlt(narrow(from), &
                       checked("CJRecvFlt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJRecvDbl(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    real(c_double), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJRecvDbl(narrow(from), &
                       checked("CJRecvDbl", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJARecv(from, buffer, bytes)
    integer, intent(in) :: from
    type(*), intent(inout), contiguous, target :: buffer(..)
    integer(c_size_t), intent(in) :: bytes
    integer :: code
    code = c_CJARecv(narrow(from), address_of(buffer), int(bytes, long))
  end subroutine

  recursive subroutine CJARecvInt(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    integer(c_int), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJARecvInt(narrow(from), &
                        checked("CJARecvInt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJARecvLng(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    integer(c_int64_t), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJARecvLng(narrow(from), &
                        checked("CJARecvLng", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJARecvFlt(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    real(c_float), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJARecvFlt(narrow(from), &
                        checked("CJARecvFlt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJARecvDbl(from, buffer, count, stride)
    integer, intent(in) :: from, count, stride
    real(c_double), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJARecvDbl(narrow(from), &
                        checked("CJARecvDbl", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  ! Until all have the name, no PE may go on to send a procedure that uses it.
  recursive subroutine adopt(name, block)
    integer(c_int), intent(in) :: name
    integer, intent(out), volatile :: block
    block = name
    call CJSysBarrier()
  end subroutine

  recursive subroutine CJAlloc(bytes, block)
    integer(c_size_t), intent(in) :: bytes
    integer, intent(out), volatile :: block
    integer(c_int) :: name
    integer :: code
    code = c_CJAlloc(int(bytes, long), name)
    call adopt(name, block)
  end subroutine

  recursive subroutine CJAllocInt(count, block)
    integer, intent(in) :: count
    integer, intent(out), volatile :: block
    integer(c_int) :: name
    integer :: code
    code = c_CJAllocInt(wide(count), name)
    call adopt(name, block)
  end subroutine

  recursive subroutine CJAllocLng(count, block)
    integer, intent(in) :: count
    integer, intent(out), volatile :: block
    integer(c_int) :: name
    integer :: code
    code = c_CJAllocLng(wide(count), name)
    call adopt(name, block)
  end subroutine

  recursive subroutine CJAllocFlt(count, block)
    integer, intent(in) :: count
    integer, intent(out), volatile :: block
    integer(c_int) :: name
    integer :: code
    code = c_CJAllocFlt(wide(count), name)
    call adopt(name, block)
  end subroutine

  recursive subroutine CJAllocDbl(count, block)
    integer, intent(in) :: count
    integer, intent(out), volatile :: block
    integer(c_int) :: name
    integer :: code
    code = c_CJAllocDbl(wide(count), name)
    call adopt(name, block)
  end subroutine

  recursive subroutine CJPut(block, to, offset, data, bytes)
    integer, intent(in) :: block, to
    type(*), intent(in), contiguous, target :: data(..)
    integer(c_size_t), intent(in) :: offset, bytes
    integer :: code
    code = c_CJPut(narrow(block), narrow(to), int(offset, long), address_of(data), int(bytes, long))
  end subroutine

  recursive subroutine CJPutInt(block, to, offset, block_stride, data, count, stride)
    integer, intent(in) :: block, to, offset, block_stride, count, stride
    integer(c_int), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJPutInt(narrow(block), narrow(to), wide(offset), wide(block_stride), &
                      checked("CJPutInt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJPutLng(block, to, offset, block_stride, data, count, stride)
    integer, intent(in) :: block, to, offset, block_stride, count, stride
    integer(c_int64_t), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJPutLng(narrow(block), narrow(to), wide(offset), wide(block_stride), &
                      checked("CJPutLng", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJPutFlt(block, to, offset, block_stride, data, count, stride)
    integer, intent(in) :: block, to, offset, block_stride, count, stride
    real(c_float), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJPutFlt(narrow(block), narrow(to), wide(offset), wide(block_stride), &
                      checked("CJPutFlt", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJPutDbl(block, to, offset, block_stride, data, count, stride)
    integer, intent(in) :: block, to, offset, block_stride, count, stride
    real(c_double), intent(in), contiguous, target :: data(..)
    integer :: code
    code = c_CJPutDbl(narrow(block), narrow(to), wide(offset), wide(block_stride), &
                      checked("CJPutDbl", data, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJRead(block, offset, buffer, bytes)
    integer, intent(in) :: block
    type(*), intent(inout), contiguous, target :: buffer(..)
    integer(c_size_t), intent(in) :: offset, bytes
    integer :: code
    code = c_CJRead(narrow(block), int(offset, long), address_of(buffer), int(bytes, long))
  end subroutine

  recursive subroutine CJReadInt(block, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, offset, block_stride, count, stride
    integer(c_int), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJReadInt(narrow(block), wide(offset), wide(block_stride), &
                       checked("CJReadInt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJReadLng(block, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, offset, block_stride, count, stride
    integer(c_int64_t), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJReadLng(narrow(block), wide(offset), wide(block_stride), &
                       checked("CJReadLng", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJReadFlt(block, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, offset, block_stride, count, stride
    real(c_float), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJReadFlt(narrow(block), wide(offset), wide(block_stride), &
                       checked("CJReadFlt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJReadDbl(block, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, offset, block_stride, count, stride
    real(c_double), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJReadDbl(narrow(block), wide(offset), wide(block_stride), &
                       checked("CJReadDbl", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJGet(block, from, offset, buffer, bytes)
    integer, intent(in) :: block, from
    type(*), intent(inout), contiguous, target :: buffer(..)
    integer(c_size_t), intent(in) :: offset, bytes
    integer :: code
    code = c_CJGet(narrow(block), narrow(from), int(offset, long), address_of(buffer), int(bytes, long))
  end subroutine

  recursive subroutine CJGetInt(block, from, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, from, offset, block_stride, count, stride
    integer(c_int), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJGetInt(narrow(block), narrow(from), wide(offset), wide(block_stride), &
                      checked("CJGetInt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJGetLng(block, from, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, from, offset, block_stride, count, stride
    integer(c_int64_t), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJGetLng(narrow(block), narrow(from), wide(offset), wide(block_stride), &
                      checked("CJGetLng", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJGetFlt(block, from, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, from, offset, block_stride, count, stride
    real(c_float), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJGetFlt(narrow(block), narrow(from), wide(offset), wide(block_stride), &
                      checked("CJGetFlt", buffer, count, stride), wide(count), wide(stride))
  end subroutine

  recursive subroutine CJGetDbl(block, from, offset, block_stride, buffer, count, stride)
    integer, intent(in) :: block, from, offset, block_stride, count, stride
    real(c_double), intent(inout), contiguous, target :: buffer(..)
    integer :: code
    code = c_CJGetDbl(narrow(block), narrow(from), wide(offset), wide(block_stride), &
                      checked("CJGetDbl", buffer, count, stride), wide(count), wide(stride))
  end subroutine
end module
