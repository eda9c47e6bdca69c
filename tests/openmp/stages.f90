! Tasks, a lock and a loop in Fortran.
module stages
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
contains
  subroutine refine(cells, steps)
    integer, intent(inout) :: cells(:), steps
    integer :: i
    do i = 2, size(cells)
      !$omp task depend(in: cells(i - 1)) depend(out: cells(i)) shared(cells, steps)
      cells(i) = cells(i - 1) + i
      call omp_set_lock(lock)
      steps = steps + 1
      call omp_unset_lock(lock)
      !$omp end task
    end do
    !$omp taskwait
  end subroutine
end module

program main
  use stages
  implicit none
  integer :: cells(20) = 1, steps = 0, total = 0, i
  integer(omp_event_handle_kind) :: event
  call omp_init_lock(lock)
  !$omp parallel
  !$omp single
  call refine(cells, steps)
  !$omp task detach(event)
  steps = steps + 100
  !$omp end task
  call omp_fulfill_event(event)
  !$omp end single
  !$omp do reduction(+: total)
  do i = 1, size(cells)
    total = total + cells(i)
  end do
  !$omp end parallel
  print '(i0, " ", i0)', total, steps
end program
