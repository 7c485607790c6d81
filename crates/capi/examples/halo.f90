! Barriers with non-blocking messages: two plates cool at once, each in a group of its own.
!
! A plate is stored by rows and divided by columns, so its halos are strided. The groups take
! different numbers of steps, and neither waits for the other.
module plates
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use cenju
  implicit none

  integer, parameter :: pes_per_plate = 3, pes = 2*pes_per_plate
  integer, parameter :: rows = 48, columns = 48, width = columns/pes_per_plate
  real(real64), parameter :: tolerance = 1e-5_real64, conductivity(0:1) = [0.24_real64, 0.08_real64]

  ! The PEs share these, so each writes only its own element.
  integer :: steps(0:pes - 1)
  integer(int64) :: checksum(0:pes - 1)

contains

  recursive subroutine solve()
    real(real64) :: cells(0:width + 1, 0:rows + 1), change
    integer :: pe, rank, master, changes, j
    logical :: has_left, has_right

    pe = CJPeId()
    rank = mod(pe, pes_per_plate)
    master = pe - rank
    has_left = rank > 0
    has_right = rank < pes_per_plate - 1

    ! The plate is cold, and its top edge gets hotter from left to right.
    cells = 0
    cells(:, 0) = [(real(rank*width + j, real64)/columns, j=0, width + 1)]

    call CJBarron(master)
    call CJAllocDbl(pes_per_plate, changes)
    steps(pe) = 1
    do while (CJStatus() == CJ_OK)
      call step(cells, conductivity(pe/pes_per_plate), change)
      if (largest_in_group(changes, master, change) <= tolerance) exit
      if (has_left) call CJASendDbl(pe - 1, cells(1, 1), rows, width + 2)
      if (has_right) call CJASendDbl(pe + 1, cells(width, 1), rows, width + 2)
      call CJBarrier(master)
      if (has_left) call CJARecvDbl(pe - 1, cells(0, 1), rows, width + 2)
      if (has_right) call CJARecvDbl(pe + 1, cells(width + 1, 1), rows, width + 2)
      steps(pe) = steps(pe) + 1
    end do
    checksum(pe) = iparity(transfer(cells(1:width, 1:rows), [0_int64]))
  end subroutine

  recursive subroutine step(cells, k, largest)
    real(real64), intent(inout) :: cells(0:width + 1, 0:rows + 1)
    real(real64), intent(in) :: k
    real(real64), intent(out) :: largest
    real(real64) :: change(width, rows)
    ! The brackets fix the order of the sums, which Fortran leaves open.
    change = (cells(0:width - 1, 1:rows) + cells(2:width + 1, 1:rows)) + cells(1:width, 0:rows - 1)
    change = k*((change + cells(1:width, 2:rows + 1)) - 4*cells(1:width, 1:rows))
    cells(1:width, 1:rows) = cells(1:width, 1:rows) + change
    largest = maxval(abs(change))
  end subroutine

  ! Each PE writes its number into every member's block, and then reads its own.
  recursive real(real64) function largest_in_group(changes, master, own)
    integer, intent(in) :: changes, master
    real(real64), intent(in) :: own
    real(real64) :: everyone(pes_per_plate)
    integer :: to
    do to = master, master + pes_per_plate - 1
      call CJPutDbl(changes, to, CJPeId() - master, 1, [own], 1, 1)
    end do
    call CJBarrier(master)
    everyone = 0
    call CJReadDbl(changes, 0, 1, everyone, pes_per_plate, 1)
    largest_in_group = maxval(everyone)
  end function
end module

program halo
  use plates
  implicit none
  integer :: pe

  call CJForki(pes, solve)
  do pe = 0, pes - 1
    print '("PE ", i0, ": steady after ", i0, " steps, checksum ", z16.16)', &
      pe, steps(pe), checksum(pe)
  end do
end program
