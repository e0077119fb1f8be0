program timing
  use mpi_f08
  use podleap
  implicit none
  type(podleap_model) :: model
  real, allocatable, target :: q(:, :)
  double precision, allocatable :: history(:, :), future(:, :)
  double precision :: began
  character(4096) :: words(4)
  integer :: side, steps, calls, job, n, ierr

  call MPI_Init()
  do n = 1, 4
    call get_command_argument(n, words(n))
  end do
  read (words(2:), *) side, steps, calls
  call model%open(words(1), MPI_COMM_WORLD, ierr)
  allocate (q(side, side), source=0.0)
  allocate (history(model%modes, model%window), future(model%modes, steps), source=0d0)
  call model%bind("q", q, ierr)
  do job = 1, 3
    do n = 0, calls
      if (n == 1) began = MPI_Wtime()
      if (job == 1) call model%project(future(:, 1), ierr)
      if (job == 2) call model%rollout(history, future, ierr)
      if (job == 3) call model%reconstruct(future(:, 1), ierr)
      if (ierr /= 0) error stop
    end do
    print *, (MPI_Wtime() - began)/calls
  end do
  call model%close()
  call MPI_Finalize()
end program
