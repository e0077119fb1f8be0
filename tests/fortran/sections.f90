! The whole Fortran interface on two ranks, with a communicator from `use mpi`.
program sections
  use mpi
  use podleap
  implicit none
  integer, parameter :: dp = kind(1.0d0)
  real(dp), parameter :: rates(0:2) = [0.7_dp, 1.1_dp, 1.9_dp]
  real, target :: box(2, 0:5, 0:4, 0:4), listed(2)
  real(dp), target :: q(0:4, 4, 5), out(3, 4)
  real(dp) :: expected(3, 4, 5), t
  character(4096) :: path
  integer :: ierr, rank

  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call get_command_argument(1, path)
  call record_sections()
  call use_the_model()
  call leap_and_roll_back()
  print *, "all well"
  call MPI_Finalize(ierr)

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, "failed: ", what, ": ", podleap_last_error()
    error stop
  end subroutine

  subroutine record_sections()
    type(podleap_recorder) :: recorder
    integer :: i, j, k
    box = -1
    do concurrent(i=1:4, j=1:3, k=1:3)
      box(2, i, j, k) = 100*i + 10*(j + 3*rank) + k
    end do
    listed = [4 - rank, 1 + rank]
    call recorder%open("recording", MPI_COMM_WORLD, 1.0_dp, ierr)
    call recorder%bind("listed", listed, ierr, indices=[4 - rank, 1 + rank], weights=listed)
    call recorder%set_coordinates("listed", [1.0_dp, 2.0_dp, 4.0_dp, 8.0_dp], ierr)
    if (rank == 1) call recorder%bind("wrong", listed, ierr, offset=[1, 1])
    call recorder%check(ierr)
    call expect(ierr == 1 .and. index(podleap_last_error(), "one offset per axis") > 0, "a mistake on one rank")
    if (rank == 0) call recorder%bind("wrong", listed, ierr, offset=[0])
    call recorder%check(ierr)
    call expect(ierr == 1 .and. index(podleap_last_error(), "count from 1") > 0, "an offset of 0")
    call recorder%bind("box", box(2, 1:4, 1:3, 1:3), ierr, offset=[1, 1 + 3*rank, 1], group="velocity")
    call recorder%record(0.0_dp, ierr)
    call expect(ierr == 0, "record")
    call recorder%open("recording", MPI_COMM_WORLD, 1.0_dp, ierr, resume=.true., overwrite=.true.)
    call recorder%bind("listed", listed, ierr, indices=[4 - rank, 1 + rank])
    call recorder%bind("box", box(2, 1:4, 1:3, 1:3), ierr, offset=[1, 1 + 3*rank, 1], group="velocity")
    listed = 2*listed
    call recorder%record(0.0_dp, ierr)
    call expect(ierr == 0, "resume and overwrite")
    call recorder%close()
  end subroutine

  ! The flow of tests/toy.py.
  function exact(time) result(state)
    real(dp), intent(in) :: time
    real(dp) :: state(3, 4, 5)
    complex(dp) :: turn
    integer :: i, j
    do j = 0, 3
      do i = 0, 2
        turn = (0.3_dp + 0.1_dp*j)*exp(cmplx(0, rates(i)*time + i + 3*rank + 2*j, dp))
        state(i + 1, j + 1, :) = [1 + turn%re, turn%im - 0.5_dp, 3 + turn%re, turn%im, 3 - turn%re]
      end do
    end do
  end function

  subroutine bind(host)
    class(podleap_host), intent(in) :: host
    call host%bind("u", q(1:3, :, 1), ierr, offset=[1 + 3*rank, 1])
    call host%bind("v", q(1:3, :, 2), ierr, offset=[1 + 3*rank, 1])
    call host%bind_polymer("root", q(1:3, :, 3), q(1:3, :, 4), q(1:3, :, 5), ierr, offset=[1 + 3*rank, 1])
    call host%carry("listed", listed, ierr)
  end subroutine

  subroutine use_the_model()
    type(podleap_model) :: model
    real(dp), allocatable :: history(:, :), future(:, :)
    integer :: n
    call model%open(path, MPI_COMM_WORLD, ierr)
    call bind(model)
    allocate (history(model%modes, model%window), future(model%modes, 10))
    do n = 1, model%window
      q(1:3, :, :) = exact(0.5_dp*n)
      call model%project(history(:, n), ierr)
    end do
    call model%rollout(history, future, ierr, seed=3)
    call model%reconstruct(future(:, 10), ierr)
    call expect(ierr == 0 .and. maxval(abs(q(1:3, :, :) - exact(0.5_dp*(model%window + 10)))) < 1e-3, "rollout")
    call model%project(history(1 + rank:, 1), ierr)
    call expect(ierr == 1 .and. index(podleap_last_error(), "one coefficient for each") > 0, "a short array")
    call model%close()
  end subroutine

  subroutine leap_and_roll_back()
    type(podleap_coupler) :: coupler
    type(podleap_checkpoint) :: checkpoint
    type(podleap_event) :: event
    call coupler%open(path, MPI_COMM_WORLD, ierr)
    call bind(coupler)
    call coupler%set("leap_snapshots", 12, ierr)
    call coupler%set("noise", .false., ierr)
    call coupler%set("replay", .false., ierr)  ! The fields are set, not stepped.
    call coupler%set("start", 0.25_dp, ierr)
    t = -0.25_dp
    do while (event%kind /= podleap_leap)
      t = t + coupler%interval(ierr)
      q(1:3, :, :) = exact(t)
      call coupler%advance(t, 100.0_dp, event, ierr)
      call expect(ierr == 0, "advance")
    end do
    call expect(size(event%coefficients, 2) == 13 .and. event%reason == "fixed schedule", "the event")
    call coupler%fields_at(t + 2.1_dp, [podleap_output("v", out)], ierr)
    expected = exact(t + 2.1_dp)
    call expect(ierr == 0 .and. maxval(abs(out - expected(:, :, 2))) < 1e-2, "fields_at")

    call checkpoint%open("checkpoint", MPI_COMM_WORLD, ierr)
    call bind(checkpoint)
    call checkpoint%save(event%time, ierr, coupler)
    call expect(checkpoint%exists(ierr), "save")
    q = 0
    call checkpoint%restore(t, ierr, coupler)
    call expect(ierr == 0 .and. maxval(abs(q(1:3, :, :) - exact(t))) < 1e-3, "restore")
    if (rank == 0) call coupler%reject(ierr)
    call coupler%advance(t, 100.0_dp, event, ierr)
    call expect(event%kind == podleap_rollback .and. maxval(abs(q(1:3, :, :) - exact(event%time))) < 1e-12, "rollback")
    call checkpoint%close()
    call coupler%close()
  end subroutine

end program
