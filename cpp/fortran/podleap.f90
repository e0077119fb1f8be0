! podleap for Fortran, over podleap.h. The calls are those of the C++ classes.
!
! Every call sets `ierr` to 0, or to 1 with the cause in podleap_last_error(). Offsets and indices
! count from 1. Arrays that are bound must be targets or pointers, so that no temporary can be.
module podleap
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm
  implicit none
  private
  public :: podleap_host, podleap_coupler, podleap_recorder, podleap_checkpoint, podleap_model
  public :: podleap_event, podleap_output, podleap_last_error

  integer, parameter, public :: podleap_observe = 0, podleap_leap = 1, podleap_decline = 2
  integer, parameter, public :: podleap_commit = 3, podleap_rollback = 4
  integer, parameter :: sp = c_float, dp = c_double, i8 = c_int64_t

  type, bind(c) :: c_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: scalar = 0, axes = 0
    integer(i8) :: extents(3) = 0, strides(3) = 0
  end type

  type, bind(c) :: c_placement
    type(c_ptr) :: offset = c_null_ptr, indices = c_null_ptr, group = c_null_ptr, weights = c_null_ptr
  end type

  type, bind(c) :: c_polymer
    type(c_ptr) :: variable
    real(dp) :: extensibility = 0, modulus = 0, rest = 0
  end type

  type, bind(c) :: c_event
    integer(c_int) :: kind, overwritten, on_probation, trusted
    real(dp) :: start, time, residual, anomaly
    integer(i8) :: leapt
    type(c_ptr) :: coefficients, reason
  end type

  type :: podleap_event
    integer :: kind = podleap_observe
    logical :: overwritten = .false., on_probation = .false., trusted = .true.
    real(dp) :: start = 0, time = 0, residual = 0, anomaly = 0
    character(:), allocatable :: reason
    real(dp), allocatable :: coefficients(:, :)  ! (modes, 1 + snapshots leapt)
  end type

  ! An array for fields_at: podleap_output("u", u_out).
  type :: podleap_output
    private
    character(len=256) :: name
    type(c_view) :: view
  end type

  type, abstract :: podleap_host
    type(c_ptr), private :: handle = c_null_ptr
  contains
    procedure, private :: bind_sp, bind_dp, carry_sp, carry_dp, polymer_sp, polymer_dp
    generic :: bind => bind_sp, bind_dp
    generic :: carry => carry_sp, carry_dp
    generic :: bind_polymer => polymer_sp, polymer_dp
    procedure, private :: set_text, set_integer, set_real, set_logical
    generic :: set => set_text, set_integer, set_real, set_logical  ! For a coupler or a model.
    procedure :: close => close_host
  end type

  type, abstract, extends(podleap_host) :: sampler
  contains
    procedure :: check, limit_step, due
  end type

  type, extends(sampler) :: podleap_coupler
  contains
    procedure, private :: open_coupler, open_coupler_f08
    generic :: open => open_coupler, open_coupler_f08
    procedure :: load_settings, advance, reject, fields_at, interval
  end type

  type, extends(sampler) :: podleap_recorder
  contains
    procedure, private :: open_recorder, open_recorder_f08
    generic :: open => open_recorder, open_recorder_f08
    procedure :: record, set_coordinates
  end type

  type, extends(podleap_host) :: podleap_checkpoint
  contains
    procedure, private :: open_checkpoint, open_checkpoint_f08
    generic :: open => open_checkpoint, open_checkpoint_f08
    procedure :: exists, save, restore
  end type

  type, extends(podleap_host) :: podleap_model
    integer :: modes = 0, window = 0
  contains
    procedure, private :: open_model, open_model_f08
    generic :: open => open_model, open_model_f08
    procedure :: project, reconstruct, rollout
  end type

  interface view_of
    module procedure view_sp, view_dp
  end interface

  interface podleap_output
    module procedure output_sp, output_dp
  end interface

  ! Spelt out one by one: through an abstract interface, gfortran 12 loses `value` after one call.
  interface
    integer(c_int) function c_check(handle) bind(c, name="podleap_check")
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function c_reject(handle) bind(c, name="podleap_reject")
      import
      type(c_ptr), value :: handle
    end function
    integer(c_int) function c_fail(handle, text) bind(c, name="podleap_fail")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function c_load_settings(handle, text) bind(c, name="podleap_load_settings")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function c_interval(handle, pointer) bind(c, name="podleap_interval")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_exists(handle, pointer) bind(c, name="podleap_exists")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_modes(handle, pointer) bind(c, name="podleap_modes")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_window(handle, pointer) bind(c, name="podleap_window")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_project(handle, pointer) bind(c, name="podleap_project")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_reconstruct(handle, pointer) bind(c, name="podleap_reconstruct")
      import
      type(c_ptr), value :: handle, pointer
    end function
    integer(c_int) function c_limit_step(handle, time, pointer) bind(c, name="podleap_limit_step")
      import
      type(c_ptr), value :: handle, pointer
      real(dp), value :: time
    end function
    integer(c_int) function c_due(handle, time, pointer) bind(c, name="podleap_due")
      import
      type(c_ptr), value :: handle, pointer
      real(dp), value :: time
    end function
    integer(c_int) function c_record(handle, time, pointer) bind(c, name="podleap_record")
      import
      type(c_ptr), value :: handle, pointer
      real(dp), value :: time
    end function
    integer(c_int) function c_save(handle, time, pointer) bind(c, name="podleap_save")
      import
      type(c_ptr), value :: handle, pointer
      real(dp), value :: time
    end function
    integer(c_int) function c_bind(handle, name, view, placement) bind(c, name="podleap_bind")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      type(c_view), intent(in) :: view
      type(c_placement), intent(in) :: placement
    end function
    integer(c_int) function c_carry(handle, name, view, placement) bind(c, name="podleap_carry")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
      type(c_view), intent(in) :: view
      type(c_placement), intent(in) :: placement
    end function
    type(c_ptr) function c_last_error() bind(c, name="podleap_last_error")
      import
    end function
    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_refuse(message) bind(c, name="podleap_refuse")
      import
      character(kind=c_char), intent(in) :: message(*)
    end function
    integer(c_int) function c_open(handle, kind, path, comm, engine, interval, start, scalar, if_present) &
        bind(c, name="podleap_open_from_fortran")
      import
      type(c_ptr), intent(out) :: handle
      character(kind=c_char), intent(in) :: kind(*), path(*), engine(*)
      integer(c_int), intent(in), optional :: comm
      real(dp), value :: interval
      real(dp), intent(in), optional :: start
      integer(c_int), value :: scalar, if_present
    end function
    subroutine c_close(handle) bind(c, name="podleap_close")
      import
      type(c_ptr), value :: handle
    end subroutine
    integer(c_int) function c_bind_polymer(handle, polymer, count, views, placement) bind(c, name="podleap_bind_polymer")
      import
      type(c_ptr), value :: handle
      type(c_polymer), intent(in) :: polymer
      integer(c_int), value :: count
      type(c_view), intent(in) :: views(*)
      type(c_placement), intent(in) :: placement
    end function
    integer(c_int) function c_set(handle, key, value) bind(c, name="podleap_set")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: key(*), value(*)
    end function
    integer(c_int) function c_advance(handle, time, until, event) bind(c, name="podleap_advance")
      import
      type(c_ptr), value :: handle
      real(dp), value :: time, until
      type(c_event), intent(out) :: event
    end function
    integer(c_int) function c_fields_at(handle, time, count, names, views) bind(c, name="podleap_fields_at")
      import
      type(c_ptr), value :: handle
      real(dp), value :: time
      integer(c_int), value :: count
      type(c_ptr), intent(in) :: names(*)
      type(c_view), intent(in) :: views(*)
    end function
    integer(c_int) function c_set_coordinates(handle, field, axes, extents, values) bind(c, name="podleap_set_coordinates")
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: field(*)
      integer(c_int), value :: axes
      integer(i8), intent(in) :: extents(*)
      real(dp), intent(in) :: values(*)
    end function
    integer(c_int) function c_restore(handle, coupler, time) bind(c, name="podleap_restore")
      import
      type(c_ptr), value :: handle, coupler
      real(dp), intent(out) :: time
    end function
    integer(c_int) function c_rollout(handle, history, members, steps, future, seed, time) bind(c, name="podleap_rollout")
      import
      type(c_ptr), value :: handle
      real(dp), intent(in) :: history(*)
      integer(i8), value :: members, steps
      real(dp), intent(out) :: future(*)
      integer(i8), intent(in), optional :: seed
      real(dp), intent(in), optional :: time
    end function
  end interface

contains

  ! Text and arrays as C takes them.

  pure function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text
    c_text = trim(text)//c_null_char
  end function

  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_length(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

  function podleap_last_error() result(message)
    character(:), allocatable :: message
    message = text_at(c_last_error())
  end function

  ! `places` holds the address of the first value, then that of its neighbour along each axis.
  function view_from(bytes, extents, places) result(view)
    integer, intent(in) :: bytes, extents(:)
    type(c_ptr), intent(in) :: places(:)
    type(c_view) :: view
    integer :: axis
    view%scalar = merge(0, 1, bytes == 4)
    view%axes = size(extents)
    view%data = places(1)
    do axis = 1, min(size(extents), 3)
      view%extents(axis) = extents(axis)
      view%strides(axis) = (transfer(places(axis + 1), 0_c_intptr_t) - transfer(places(1), 0_c_intptr_t))/bytes
    end do
  end function

  type(c_view) function view_sp(array) result(view)
    real(sp), intent(in), target :: array(..)
    type(c_ptr) :: places(4)
    integer :: next(rank(array))
    places = c_null_ptr
    next = min(shape(array), 2)
    if (all(next > 0)) then
      select rank (a => array)
      rank (1)
        places(:2) = [c_loc(a(1)), c_loc(a(next(1)))]
      rank (2)
        places(:3) = [c_loc(a(1, 1)), c_loc(a(next(1), 1)), c_loc(a(1, next(2)))]
      rank (3)
        places = [c_loc(a(1, 1, 1)), c_loc(a(next(1), 1, 1)), c_loc(a(1, next(2), 1)), c_loc(a(1, 1, next(3)))]
      end select
    end if
    view = view_from(4, shape(array), places)
  end function

  type(podleap_output) function output_sp(name, array) result(output)
    character(*), intent(in) :: name
    real(sp), pointer, intent(in) :: array(..)
    output%name = c_text(name)
    output%view = view_of(array)
  end function

  subroutine bind_sp(self, name, array, ierr, offset, indices, group, weights)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: name
    real(sp), pointer, intent(in) :: array(..)
    integer, intent(out) :: ierr
    integer, intent(in), optional :: offset(:), indices(:)
    character(*), intent(in), optional :: group
    real(sp), intent(in), optional, target :: weights(..)
    type(c_view), allocatable :: weighing
    if (present(weights)) weighing = view_of(weights)
    ierr = show(self, "bind", name, [view_of(array)], offset, indices, group, weighing)
  end subroutine

  subroutine carry_sp(self, name, array, ierr, offset, indices)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: name
    real(sp), pointer, intent(in) :: array(..)
    integer, intent(out) :: ierr
    integer, intent(in), optional :: offset(:), indices(:)
    ierr = show(self, "carry", name, [view_of(array)], offset, indices)
  end subroutine

  subroutine polymer_sp(self, variable, xx, xy, yy, ierr, zz, xz, yz, extensibility, modulus, rest, &
                        offset, indices, group, weights)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: variable
    real(sp), pointer, intent(in) :: xx(..), xy(..), yy(..)
    integer, intent(out) :: ierr
    real(sp), pointer, intent(in), optional :: zz(..), xz(..), yz(..)
    real(dp), intent(in), optional :: extensibility, modulus, rest
    integer, intent(in), optional :: offset(:), indices(:)
    character(*), intent(in), optional :: group
    real(sp), intent(in), optional, target :: weights(..)
    type(c_view), allocatable :: weighing, views(:)
    if (present(weights)) weighing = view_of(weights)
    views = [view_of(xx), view_of(xy), view_of(yy)]
    if (present(zz)) views = [views, view_of(zz)]
    if (present(xz)) views = [views, view_of(xz)]
    if (present(yz)) views = [views, view_of(yz)]
    if (size(views) > 3 .and. .not. present(zz)) then
      ierr = c_fail(self%handle, c_text("the polymer's xz and yz need zz."))
    else
      ierr = show(self, "polymer", variable, views, offset, indices, group, weighing, extensibility, modulus, rest)
    end if
  end subroutine

  type(c_view) function view_dp(array) result(view)
    real(dp), intent(in), target :: array(..)
    type(c_ptr) :: places(4)
    integer :: next(rank(array))
    places = c_null_ptr
    next = min(shape(array), 2)
    if (all(next > 0)) then
      select rank (a => array)
      rank (1)
        places(:2) = [c_loc(a(1)), c_loc(a(next(1)))]
      rank (2)
        places(:3) = [c_loc(a(1, 1)), c_loc(a(next(1), 1)), c_loc(a(1, next(2)))]
      rank (3)
        places = [c_loc(a(1, 1, 1)), c_loc(a(next(1), 1, 1)), c_loc(a(1, next(2), 1)), c_loc(a(1, 1, next(3)))]
      end select
    end if
    view = view_from(8, shape(array), places)
  end function

  type(podleap_output) function output_dp(name, array) result(output)
    character(*), intent(in) :: name
    real(dp), pointer, intent(in) :: array(..)
    output%name = c_text(name)
    output%view = view_of(array)
  end function

  subroutine bind_dp(self, name, array, ierr, offset, indices, group, weights)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: name
    real(dp), pointer, intent(in) :: array(..)
    integer, intent(out) :: ierr
    integer, intent(in), optional :: offset(:), indices(:)
    character(*), intent(in), optional :: group
    real(dp), intent(in), optional, target :: weights(..)
    type(c_view), allocatable :: weighing
    if (present(weights)) weighing = view_of(weights)
    ierr = show(self, "bind", name, [view_of(array)], offset, indices, group, weighing)
  end subroutine

  subroutine carry_dp(self, name, array, ierr, offset, indices)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: name
    real(dp), pointer, intent(in) :: array(..)
    integer, intent(out) :: ierr
    integer, intent(in), optional :: offset(:), indices(:)
    ierr = show(self, "carry", name, [view_of(array)], offset, indices)
  end subroutine

  subroutine polymer_dp(self, variable, xx, xy, yy, ierr, zz, xz, yz, extensibility, modulus, rest, &
                        offset, indices, group, weights)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: variable
    real(dp), pointer, intent(in) :: xx(..), xy(..), yy(..)
    integer, intent(out) :: ierr
    real(dp), pointer, intent(in), optional :: zz(..), xz(..), yz(..)
    real(dp), intent(in), optional :: extensibility, modulus, rest
    integer, intent(in), optional :: offset(:), indices(:)
    character(*), intent(in), optional :: group
    real(dp), intent(in), optional, target :: weights(..)
    type(c_view), allocatable :: weighing, views(:)
    if (present(weights)) weighing = view_of(weights)
    views = [view_of(xx), view_of(xy), view_of(yy)]
    if (present(zz)) views = [views, view_of(zz)]
    if (present(xz)) views = [views, view_of(xz)]
    if (present(yz)) views = [views, view_of(yz)]
    if (size(views) > 3 .and. .not. present(zz)) then
      ierr = c_fail(self%handle, c_text("the polymer's xz and yz need zz."))
    else
      ierr = show(self, "polymer", variable, views, offset, indices, group, weighing, extensibility, modulus, rest)
    end if
  end subroutine

  ! The three ways to show memory. For the polymer, `name` is its variable.
  integer function show(self, how, name, views, offset, indices, group, weights, extensibility, modulus, rest) result(ierr)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: how, name
    type(c_view), intent(in) :: views(:)
    integer, intent(in), optional :: offset(:), indices(:)
    character(*), intent(in), optional :: group
    type(c_view), intent(in), optional, target :: weights
    real(dp), intent(in), optional :: extensibility, modulus, rest
    integer(i8), allocatable, target :: from_zero(:), listed(:)
    character(:, kind=c_char), allocatable, target :: c_name, c_group
    type(c_placement) :: placement
    type(c_polymer) :: polymer
    logical :: fitting

    fitting = .true.
    if (present(offset)) then
      fitting = size(offset) == views(1)%axes
      allocate (from_zero, source=[offset - 1_i8, 0_i8])
      placement%offset = c_loc(from_zero)
    end if
    if (present(indices)) then
      fitting = fitting .and. size(indices) == product(views(1)%extents(:min(views(1)%axes, 3)))
      allocate (listed, source=[indices - 1_i8, 0_i8])
      placement%indices = c_loc(listed)
    end if
    if (present(group)) then
      c_group = c_text(group)
      placement%group = c_loc(c_group)
    end if
    if (present(weights)) placement%weights = c_loc(weights)
    c_name = c_text(name)
    polymer%variable = c_loc(c_name)
    if (present(extensibility)) polymer%extensibility = extensibility
    if (present(modulus)) polymer%modulus = modulus
    if (present(rest)) polymer%rest = rest

    if (.not. fitting) then
      ierr = c_fail(self%handle, c_text('"'//trim(name)//'" needs one offset per axis, or one index per value.'))
    else if (how == "bind") then
      ierr = c_bind(self%handle, c_name, views(1), placement)
    else if (how == "carry") then
      ierr = c_carry(self%handle, c_name, views(1), placement)
    else
      ierr = c_bind_polymer(self%handle, polymer, size(views), views, placement)
    end if
  end function

  ! Opening and closing, which are collective.

  integer function open_host(self, kind, path, comm, engine) result(ierr)
    class(podleap_host), intent(inout) :: self
    character(*), intent(in) :: kind, path
    integer, intent(in), optional :: comm
    character(*), intent(in), optional :: engine
    character(:), allocatable :: chosen
    chosen = "auto"
    if (present(engine)) chosen = engine
    call self%close()
    ierr = c_open(self%handle, c_text(kind), c_text(path), comm, c_text(chosen), 0.0_dp, scalar=0, if_present=0)
  end function

  subroutine close_host(self)
    class(podleap_host), intent(inout) :: self
    call c_close(self%handle)
    self%handle = c_null_ptr
  end subroutine

  subroutine open_coupler(self, model, comm, ierr, engine)
    class(podleap_coupler), intent(inout) :: self
    character(*), intent(in) :: model
    integer, intent(in) :: comm
    integer, intent(out) :: ierr
    character(*), intent(in), optional :: engine
    ierr = open_host(self, "coupler", model, comm, engine)
  end subroutine

  subroutine open_coupler_f08(self, model, comm, ierr, engine)
    class(podleap_coupler), intent(inout) :: self
    character(*), intent(in) :: model
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out) :: ierr
    character(*), intent(in), optional :: engine
    call self%open(model, comm%MPI_VAL, ierr, engine)
  end subroutine

  subroutine open_checkpoint(self, path, comm, ierr)
    class(podleap_checkpoint), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(in) :: comm
    integer, intent(out) :: ierr
    ierr = open_host(self, "checkpoint", path, comm)
  end subroutine

  subroutine open_checkpoint_f08(self, path, comm, ierr)
    class(podleap_checkpoint), intent(inout) :: self
    character(*), intent(in) :: path
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out) :: ierr
    call self%open(path, comm%MPI_VAL, ierr)
  end subroutine

  subroutine open_model(self, path, comm, ierr, engine)
    class(podleap_model), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(in) :: comm
    integer, intent(out) :: ierr
    character(*), intent(in), optional :: engine
    integer(c_int), target :: sizes(2)
    sizes = 0
    ierr = open_host(self, "model", path, comm, engine)
    if (ierr == 0) ierr = c_modes(self%handle, c_loc(sizes(1)))
    if (ierr == 0) ierr = c_window(self%handle, c_loc(sizes(2)))
    self%modes = sizes(1)
    self%window = sizes(2)
  end subroutine

  subroutine open_model_f08(self, path, comm, ierr, engine)
    class(podleap_model), intent(inout) :: self
    character(*), intent(in) :: path
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out) :: ierr
    character(*), intent(in), optional :: engine
    call self%open(path, comm%MPI_VAL, ierr, engine)
  end subroutine

  subroutine open_recorder(self, path, comm, interval, ierr, start, double, overwrite, resume)
    class(podleap_recorder), intent(inout) :: self
    character(*), intent(in) :: path
    integer, intent(in) :: comm
    real(dp), intent(in) :: interval
    integer, intent(out) :: ierr
    real(dp), intent(in), optional :: start
    logical, intent(in), optional :: double, overwrite, resume
    call self%close()
    ierr = c_open(self%handle, c_text("recorder"), c_text(path), comm, c_text(""), interval, start, &
                  flag(double), max(flag(overwrite), 2*flag(resume)))
  contains
    integer(c_int) function flag(switch)
      logical, intent(in), optional :: switch
      flag = 0
      if (present(switch)) flag = merge(1, 0, switch)
    end function
  end subroutine

  subroutine open_recorder_f08(self, path, comm, interval, ierr, start, double, overwrite, resume)
    class(podleap_recorder), intent(inout) :: self
    character(*), intent(in) :: path
    type(MPI_Comm), intent(in) :: comm
    real(dp), intent(in) :: interval
    integer, intent(out) :: ierr
    real(dp), intent(in), optional :: start
    logical, intent(in), optional :: double, overwrite, resume
    call self%open(path, comm%MPI_VAL, interval, ierr, start, double, overwrite, resume)
  end subroutine

  ! A Coupler or a Recorder.

  subroutine check(self, ierr)
    class(sampler), intent(in) :: self
    integer, intent(out) :: ierr
    ierr = c_check(self%handle)
  end subroutine

  subroutine limit_step(self, time, dt, ierr)
    class(sampler), intent(in) :: self
    real(dp), intent(in) :: time
    real(dp), intent(inout), target :: dt
    integer, intent(out) :: ierr
    ierr = c_limit_step(self%handle, time, c_loc(dt))
  end subroutine

  logical function due(self, time, ierr)
    class(sampler), intent(in) :: self
    real(dp), intent(in) :: time
    integer, intent(out) :: ierr
    integer(c_int), target :: answer
    answer = 0
    ierr = c_due(self%handle, time, c_loc(answer))
    due = answer /= 0
  end function

  ! A Coupler.

  subroutine set_text(self, key, value, ierr)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: key, value
    integer, intent(out) :: ierr
    ierr = c_set(self%handle, c_text(key), c_text(value))
  end subroutine

  subroutine set_real(self, key, value, ierr)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: key
    real(dp), intent(in) :: value
    integer, intent(out) :: ierr
    character(32) :: text
    write (text, "(es25.17e3)") value
    call self%set(key, text, ierr)
  end subroutine

  subroutine set_integer(self, key, value, ierr)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: key
    integer, intent(in) :: value
    integer, intent(out) :: ierr
    call self%set(key, real(value, dp), ierr)
  end subroutine

  subroutine set_logical(self, key, value, ierr)
    class(podleap_host), intent(in) :: self
    character(*), intent(in) :: key
    logical, intent(in) :: value
    integer, intent(out) :: ierr
    call self%set(key, merge("true ", "false", value), ierr)
  end subroutine

  subroutine load_settings(self, file, ierr)
    class(podleap_coupler), intent(in) :: self
    character(*), intent(in) :: file
    integer, intent(out) :: ierr
    ierr = c_load_settings(self%handle, c_text(file))
  end subroutine

  subroutine advance(self, time, until, event, ierr)
    class(podleap_coupler), intent(in) :: self
    real(dp), intent(in) :: time, until
    type(podleap_event), intent(out) :: event
    integer, intent(out) :: ierr
    type(c_event) :: done
    integer(c_int), target :: modes
    real(dp), pointer :: coefficients(:, :)
    ierr = c_advance(self%handle, time, until, done)
    if (ierr == 0) ierr = c_modes(self%handle, c_loc(modes))
    if (ierr /= 0) return
    call c_f_pointer(done%coefficients, coefficients, [int(modes, i8), 1 + done%leapt])
    event = podleap_event(done%kind, done%overwritten /= 0, done%on_probation /= 0, done%trusted /= 0, &
                          done%start, done%time, done%residual, done%anomaly)
    event%reason = text_at(done%reason)
    event%coefficients = coefficients
  end subroutine

  subroutine reject(self, ierr)
    class(podleap_coupler), intent(in) :: self
    integer, intent(out) :: ierr
    ierr = c_reject(self%handle)
  end subroutine

  subroutine fields_at(self, time, out, ierr)
    class(podleap_coupler), intent(in) :: self
    real(dp), intent(in) :: time
    type(podleap_output), intent(in), target :: out(:)
    integer, intent(out) :: ierr
    integer :: n
    ierr = c_fields_at(self%handle, time, size(out), [(c_loc(out(n)%name), n=1, size(out))], [(out(n)%view, n=1, size(out))])
  end subroutine

  real(dp) function interval(self, ierr)
    class(podleap_coupler), intent(in) :: self
    integer, intent(out) :: ierr
    real(dp), target :: answer
    answer = 0
    ierr = c_interval(self%handle, c_loc(answer))
    interval = answer
  end function

  ! A Recorder.

  subroutine record(self, time, ierr)
    class(podleap_recorder), intent(in) :: self
    real(dp), intent(in) :: time
    integer, intent(out) :: ierr
    ierr = c_record(self%handle, time, c_null_ptr)
  end subroutine

  subroutine set_coordinates(self, field, x, ierr, y, z)
    class(podleap_recorder), intent(in) :: self
    character(*), intent(in) :: field
    real(dp), intent(in) :: x(:)
    integer, intent(out) :: ierr
    real(dp), intent(in), optional :: y(:), z(:)
    integer(i8), allocatable :: extents(:)
    real(dp), allocatable :: values(:)
    allocate (extents, source=[size(x, kind=i8)])
    allocate (values, source=x)
    if (present(y)) call add(y)
    if (present(z)) call add(z)
    ierr = c_set_coordinates(self%handle, c_text(field), size(extents), extents, values)
  contains
    subroutine add(axis)
      real(dp), intent(in) :: axis(:)
      extents = [extents, size(axis, kind=i8)]
      values = [values, axis]
    end subroutine
  end subroutine

  ! A Checkpoint.

  type(c_ptr) function handle_of(coupler)
    type(podleap_coupler), intent(in), optional :: coupler
    handle_of = c_null_ptr
    if (present(coupler)) handle_of = coupler%handle
  end function

  logical function exists(self, ierr)
    class(podleap_checkpoint), intent(in) :: self
    integer, intent(out) :: ierr
    integer(c_int), target :: answer
    answer = 0
    ierr = c_exists(self%handle, c_loc(answer))
    exists = answer /= 0
  end function

  subroutine save(self, time, ierr, coupler)
    class(podleap_checkpoint), intent(in) :: self
    real(dp), intent(in) :: time
    integer, intent(out) :: ierr
    type(podleap_coupler), intent(in), optional :: coupler
    ierr = c_save(self%handle, time, handle_of(coupler))
  end subroutine

  subroutine restore(self, time, ierr, coupler)
    class(podleap_checkpoint), intent(in) :: self
    real(dp), intent(out) :: time
    integer, intent(out) :: ierr
    type(podleap_coupler), intent(in), optional :: coupler
    ierr = c_restore(self%handle, handle_of(coupler), time)
  end subroutine

  ! A Model. A null pointer fails the collective call on every rank, after the cause given first.

  type(c_ptr) function checked(self, coefficients)
    class(podleap_model), intent(in) :: self
    real(dp), intent(in), target, contiguous :: coefficients(:)
    integer :: ignored
    checked = c_null_ptr
    if (size(coefficients) == self%modes .and. self%modes > 0) then
      checked = c_loc(coefficients)
    else
      ignored = c_fail(self%handle, c_text("there must be one coefficient for each mode."))
    end if
  end function

  subroutine project(self, coefficients, ierr)
    class(podleap_model), intent(in) :: self
    real(dp), intent(out), target, contiguous :: coefficients(:)
    integer, intent(out) :: ierr
    ierr = c_project(self%handle, checked(self, coefficients))
  end subroutine

  subroutine reconstruct(self, coefficients, ierr)
    class(podleap_model), intent(in) :: self
    real(dp), intent(in), target, contiguous :: coefficients(:)
    integer, intent(out) :: ierr
    ierr = c_reconstruct(self%handle, checked(self, coefficients))
  end subroutine

  subroutine rollout(self, history, future, ierr, seed, time)
    class(podleap_model), intent(in) :: self
    real(dp), intent(in) :: history(:, :)
    real(dp), intent(out) :: future(:, :)
    integer, intent(out) :: ierr
    integer, intent(in), optional :: seed
    real(dp), intent(in), optional :: time
    integer(i8), allocatable :: key
    if (present(seed)) key = seed
    if (any(shape(history) /= [self%modes, self%window]) .or. size(future, 1) /= self%modes) then
      ierr = c_refuse(c_text("the history must be (modes, window), and the future (modes, steps)."))
    else
      ierr = c_rollout(self%handle, history, 1_i8, size(future, 2, i8), future, key, time)
    end if
  end subroutine

end module
