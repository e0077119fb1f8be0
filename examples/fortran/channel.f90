! Pulsating Oldroyd-B channel flow, coupled to podleap. See ../README.md.

! The solver knows nothing of podleap. Its arrays have one halo cell at each end.
module channel
  use mpi_f08
  implicit none
  integer, parameter :: dp = kind(1.0d0), cells = 32
  real(dp), parameter :: h = 2.0_dp/cells, viscosity = 0.5_dp, modulus = 0.5_dp, period = 2, pi = acos(-1.0_dp)
  integer :: rank, ranks, first, n
  real(dp), allocatable, target :: u(:), xx(:), xy(:), yy(:)

contains

  subroutine set_up()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    first = rank*cells/ranks + 1
    n = (rank + 1)*cells/ranks + 1 - first
    allocate (u(0:n + 1), xy(0:n + 1), source=0.0_dp)
    allocate (xx(0:n + 1), yy(0:n + 1), source=1.0_dp)
  end subroutine

  subroutine exchange(f, at_wall)
    real(dp), intent(inout) :: f(0:)
    integer, intent(in) :: at_wall
    integer :: below, above
    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    f([0, n + 1]) = at_wall*f([1, n])
    call MPI_Sendrecv(f(n), 1, MPI_REAL8, above, 0, f(0), 1, MPI_REAL8, below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(f(1), 1, MPI_REAL8, below, 0, f(n + 1), 1, MPI_REAL8, above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine

  subroutine fill_halos()
    call exchange(u, -1)
    call exchange(xy, 1)
  end subroutine

  real(dp) function stable_dt()
    real(dp) :: speed
    call MPI_Allreduce(maxval(u(1:n)), speed, 1, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD)
    stable_dt = 0.0035_dp/(1 + 0.2_dp*speed)
  end function

  subroutine step(t, dt)
    real(dp), intent(inout) :: t
    real(dp), intent(in) :: dt
    real(dp) :: shear(n)
    shear = (u(2:) - u(:n - 1))/(2*h)
    u(1:n) = u(1:n) + dt*(2 + 3*sin(2*pi*t/period) + viscosity*(u(2:) - 2*u(1:n) + u(:n - 1))/h**2 &
                          + modulus*(xy(2:) - xy(:n - 1))/(2*h))
    xx(1:n) = xx(1:n) + dt*(2*xy(1:n)*shear + 1 - xx(1:n))
    xy(1:n) = xy(1:n) + dt*(yy(1:n)*shear - xy(1:n))
    yy(1:n) = yy(1:n) + dt*(1 - yy(1:n))
    t = t + dt
    call fill_halos()
  end subroutine

  real(dp) function mean(f)
    real(dp), intent(in) :: f(0:)
    call MPI_Allreduce(sum(f(1:n))/cells, mean, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
  end function

end module

program main
  use, intrinsic :: iso_fortran_env, only: error_unit
  use channel
  use podleap
  implicit none
  character(4096) :: task, path, engine
  integer :: ierr

  call MPI_Init()
  call set_up()
  call get_command_argument(1, task)
  call get_command_argument(2, path)
  call get_command_argument(3, engine)
  if (engine == "") engine = "auto"
  if (task == "record") then
    call record()
  else if (task == "leap") then
    call leap()
  else
    call leave("usage: channel record RECORDING | channel leap MODEL [ENGINE]")
  end if
  call MPI_Finalize()

contains

  subroutine leave(message)
    character(*), intent(in) :: message
    write (error_unit, "(a)") message
    call MPI_Finalize()
    stop 1
  end subroutine

  ! The ranks have the same time, so a call fails on all or on none, and all can leave in order.
  subroutine check()
    if (ierr /= 0) call leave(podleap_last_error())
  end subroutine

  subroutine bind(host)
    class(podleap_host), intent(in) :: host
    call host%bind("u", u(1:n), ierr, offset=[first]); call check()
    call host%bind_polymer("conformation", xx(1:n), xy(1:n), yy(1:n), ierr, offset=[first]); call check()
  end subroutine

  subroutine record()
    type(podleap_recorder) :: recorder
    real(dp) :: t, dt
    call recorder%open(path, MPI_COMM_WORLD, 0.1_dp, ierr, start=20.0_dp); call check()
    call bind(recorder)
    call recorder%check(ierr); call check()
    t = 0
    do while (t < 80 - 1e-9_dp)
      dt = stable_dt()
      call recorder%limit_step(t, dt, ierr); call check()
      call step(t, dt)
      call recorder%record(t, ierr); call check()
    end do
    call recorder%close()
  end subroutine

  subroutine leap()
    real(dp), parameter :: t_end = 200
    type(podleap_coupler) :: coupler
    type(podleap_event) :: event
    real(dp) :: t, dt, means(2)
    integer :: leaps
    call coupler%open(path, MPI_COMM_WORLD, ierr, engine); call check()
    call bind(coupler)
    t = 0
    leaps = 0
    do while (t < t_end - 1e-9_dp)
      dt = stable_dt()
      call coupler%limit_step(t, dt, ierr); call check()
      call step(t, dt)
      if (coupler%due(t, ierr)) then
        call coupler%advance(t, t_end, event, ierr)
        if (event%overwritten) then
          t = event%time
          call fill_halos()
        end if
        if (event%kind == podleap_commit) leaps = leaps + 1
      end if
      call check()
    end do
    call coupler%close()
    means = [mean(u), mean(xx)]
    if (rank == 0) print "('leaps ', i0, ', mean u ', f8.6, ', mean Cxx ', f8.6)", leaps, means
  end subroutine

end program
