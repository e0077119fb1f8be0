! A reacting layer from rest, with no model and no recording. See ../README.md.
!
! The Brusselator oscillates by itself if b exceeds about 5.3, and otherwise becomes steady.
module reactor
  use mpi_f08
  implicit none
  integer, parameter :: dp = kind(1.0d0), cells = 48
  real(dp), parameter :: a = 2, dt = 0.01_dp, diffusion = 0.004_dp*(cells + 1)**2
  real(dp) :: b
  integer :: rank, ranks, first, n
  real(dp), allocatable, target :: c(:, :)  ! Two concentrations, with one halo cell at each end.

contains

  subroutine set_up()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    first = rank*cells/ranks + 1
    n = (rank + 1)*cells/ranks + 1 - first
    allocate (c(2, 0:n + 1), source=0.0_dp)
    c(:, 0) = [a, b/a]
    c(:, n + 1) = [a, 0.8_dp*b/a]
  end subroutine

  ! It fills the halos first, so it needs nothing after a leap.
  subroutine step()
    integer :: below, above
    real(dp) :: rate(2, n)
    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(c(1, n), 2, MPI_REAL8, above, 0, c(1, 0), 2, MPI_REAL8, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(c(1, 1), 2, MPI_REAL8, below, 0, c(1, n + 1), 2, MPI_REAL8, above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    associate (x => c(1, 1:n), y => c(2, 1:n))
      rate(1, :) = a - (b + 1)*x + x*x*y
      rate(2, :) = b*x - x*x*y
    end associate
    c(:, 1:n) = c(:, 1:n) + dt*(rate + diffusion*(c(:, 2:) - 2*c(:, 1:n) + c(:, :n - 1)))
  end subroutine

end module

program main
  use, intrinsic :: iso_fortran_env, only: error_unit
  use reactor
  use podleap
  implicit none
  real(dp), parameter :: interval = 0.2_dp, t_end = 10000*interval
  character(32) :: task, text
  type(podleap_coupler) :: coupler
  type(podleap_event) :: event
  real(dp) :: t, means(2)
  integer :: ierr, steps

  call MPI_Init()
  call get_command_argument(1, task)
  call get_command_argument(2, text)
  read (text, *, iostat=ierr) b
  if (ierr /= 0 .or. all(task /= ["learn ", "settle", "plain "])) call leave("usage: brusselator learn|settle|plain B")
  call set_up()

  call coupler%open(MPI_COMM_WORLD, ierr); call check()
  call coupler%set("interval", interval, ierr); call check()
  if (task == "settle") call coupler%set("aim", "steady", ierr)
  if (task == "plain") call coupler%set("learn", .false., ierr)
  call coupler%bind("x", c(1, 1:n), ierr, offset=[first]); call check()
  call coupler%bind("y", c(2, 1:n), ierr, offset=[first]); call check()

  t = 0
  steps = 0
  do while (t < t_end - dt/2 .and. event%kind /= podleap_settled)
    call step()
    t = t + dt
    steps = steps + 1
    if (coupler%due(t, ierr)) then
      call coupler%advance(t, t_end, event, ierr)
      if (event%overwritten) t = event%time
    end if
    call check()
  end do
  call coupler%close()

  call MPI_Allreduce(sum(c(:, 1:n), 2)/cells, means, 2, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
  if (rank == 0) print "('steps ', i0, ', mean x ', f9.7, ', mean y ', f9.7)", steps, means
  call MPI_Finalize()

contains

  subroutine leave(message)
    character(*), intent(in) :: message
    write (error_unit, "(a)") message
    call MPI_Finalize()
    stop 1
  end subroutine

  subroutine check()
    if (ierr /= 0) call leave(podleap_last_error())
  end subroutine

end program
