! C = alpha op(A) op(B) + beta C, on arrays that are spread over the ranks of a communicator. This is
! the C interface of rowgemm.h, which explains the types' fields. See docs/languages.md.
module rowgemm
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: rowgemm_create, rowgemm_destroy, rowgemm_gemm, rowgemm_array, rowgemm_block_cyclic
  public :: rowgemm_message, rowgemm_failed_rank, rowgemm_backend, rowgemm_notes

  integer(c_int), parameter, public :: rowgemm_success = 0, rowgemm_internal = 1, &
    rowgemm_invalid = 2, rowgemm_device = 12, rowgemm_wrong_bits = 13
  integer(c_int), parameter, public :: rowgemm_fp64 = 1, rowgemm_fp32 = 2, &
    rowgemm_complex_fp64 = 3, rowgemm_complex_fp32 = 4
  integer(c_int), parameter, public :: rowgemm_row_major = 0, rowgemm_column_major = 1
  integer(c_int), parameter, public :: rowgemm_host_memory = 0, rowgemm_device_memory = 1
  integer(c_int), parameter, public :: rowgemm_all = -1

  type, public :: rowgemm_context
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! As in C, `offset` and `first_group` count from 0.
  type, bind(c), public :: rowgemm_side
    integer(c_int64_t) :: size = 0, block = 0, groups = 0, first_group = 0, first_block = 0
    integer(c_int64_t) :: offset = 0, count = rowgemm_all, room = 0
  end type

  type, bind(c), public :: rowgemm_matrix
    type(c_ptr) :: data = c_null_ptr
    integer(c_int64_t) :: stride = 0
    type(rowgemm_side) :: rows = rowgemm_side(), columns = rowgemm_side()
    integer(c_int) :: type = 0, order = rowgemm_column_major, grid_order = rowgemm_row_major
    integer(c_int) :: memory = rowgemm_host_memory
  end type

  ! These are layouts for rowgemm_array.
  type(rowgemm_matrix), parameter, public :: &
    rowgemm_row_blocks = rowgemm_matrix(columns=rowgemm_side(groups=1)), &
    rowgemm_column_blocks = rowgemm_matrix(rows=rowgemm_side(groups=1))

  ! Describes this rank's array of a matrix, which is in row blocks unless a layout is given. The
  ! array must be a target or a pointer, so that no temporary copy is described in its place.
  interface rowgemm_array
    module procedure array_fp64, array_fp32, array_complex_fp64, array_complex_fp32
  end interface

  type, bind(c) :: scalar
    real(c_double) :: real = 0, imaginary = 0
  end type

  type, bind(c) :: settings
    type(c_ptr) :: precision, backend, verify
    integer(c_int64_t) :: device_memory = 0
    integer(c_int) :: threads = 0, share_gpus = 0
  end type

  interface
    integer(c_int) function c_create(communicator, given, handle) bind(c, name='rowgemm_create_fortran')
      import
      integer(c_int), value :: communicator
      type(settings), intent(in) :: given
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function c_create_alone(given, handle) bind(c, name='rowgemm_create_alone')
      import
      type(settings), intent(in) :: given
      type(c_ptr), intent(out) :: handle
    end function

    subroutine c_destroy(handle) bind(c, name='rowgemm_destroy')
      import
      type(c_ptr), value :: handle
    end subroutine

    integer(c_int) function c_gemm(handle, op_a, op_b, alpha, a, b, beta, c) bind(c, name='rowgemm_gemm')
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: op_a, op_b
      type(scalar), value :: alpha, beta
      type(rowgemm_matrix), intent(in) :: a, b, c
    end function

    ! The rank on which the latest failure arose, or -1 if it concerns no one rank.
    integer(c_int) function rowgemm_failed_rank() bind(c)
      import
    end function

    type(c_ptr) function c_message() bind(c, name='rowgemm_message')
      import
    end function

    type(c_ptr) function c_backend(handle) bind(c, name='rowgemm_backend')
      import
      type(c_ptr), value :: handle
    end function

    type(c_ptr) function c_notes(handle) bind(c, name='rowgemm_notes')
      import
      type(c_ptr), value :: handle
    end function

    integer(c_size_t) function strlen(letters) bind(c)
      import
      type(c_ptr), value :: letters
    end function
  end interface

contains

  ! Collective. With mpi_f08, give comm%MPI_VAL. Without a communicator, this process works alone.
  subroutine rowgemm_create(context, communicator, status, precision, backend, verify, threads, &
                            device_memory, share_gpus)
    type(rowgemm_context), intent(out) :: context
    integer, intent(in), optional :: communicator, threads
    integer, intent(out), optional :: status
    character(*), intent(in), optional :: precision, backend, verify
    integer(c_int64_t), intent(in), optional :: device_memory
    logical, intent(in), optional :: share_gpus
    character(256), target :: names(3)
    type(settings) :: given

    names = [terminated(precision), terminated(backend), terminated(verify)]
    given = settings(c_loc(names(1)), c_loc(names(2)), c_loc(names(3)))
    if (present(device_memory)) given%device_memory = device_memory
    if (present(threads)) given%threads = threads
    if (present(share_gpus)) given%share_gpus = merge(1, 0, share_gpus)
    if (present(communicator)) then
      call report(c_create(communicator, given, context%handle), status)
    else
      call report(c_create_alone(given, context%handle), status)
    end if
  end subroutine

  ! Every rank calls this, before or after MPI_Finalize.
  subroutine rowgemm_destroy(context)
    type(rowgemm_context), intent(inout) :: context
    call c_destroy(context%handle)
    context%handle = c_null_ptr
  end subroutine

  ! Collective. An op is 'N', 'T' or 'C' as in BLAS, or 'R' to conjugate without transposing. Alpha
  ! and beta are default integers, or real or complex numbers in single or double precision.
  subroutine rowgemm_gemm(context, op_a, op_b, alpha, a, b, beta, c, status)
    type(rowgemm_context), intent(in) :: context
    character, intent(in) :: op_a, op_b
    class(*), intent(in) :: alpha, beta
    type(rowgemm_matrix), intent(in) :: a, b, c
    integer, intent(out), optional :: status
    type(scalar) :: scalars(2)
    type(rowgemm_matrix) :: result
    logical :: known(2)

    ! What is wrong here is passed on as something that the library refuses, so all ranks learn of it.
    call convert(alpha, scalars(1), known(1))
    call convert(beta, scalars(2), known(2))
    result = c
    if (.not. all(known)) result%type = 0
    call report(c_gemm(context%handle, op_of(op_a), op_of(op_b), scalars(1), a, b, scalars(2), &
                       result), status)
  end subroutine

  ! The layout of a matrix of `rows` and `columns` in all, dealt in square blocks to a grid that the
  ! ranks fill by rows. This is ScaLAPACK's usual one.
  function rowgemm_block_cyclic(rows, columns, block, grid_rows, grid_columns) result(layout)
    integer, intent(in) :: rows, columns, block, grid_rows, grid_columns
    type(rowgemm_matrix) :: layout
    ! A block of 0 would mean another layout, so it is passed on as one to refuse.
    layout%rows = rowgemm_side(rows, merge(block, -1, block /= 0), grid_rows)
    layout%columns = rowgemm_side(columns, layout%rows%block, grid_columns)
  end function

  ! Why the latest failed call failed.
  function rowgemm_message() result(text)
    character(:), allocatable :: text
    text = text_of(c_message())
  end function

  ! What this rank computed the latest product with, such as 'openmp' or 'cuda'.
  function rowgemm_backend(context) result(text)
    type(rowgemm_context), intent(in) :: context
    character(:), allocatable :: text
    text = text_of(c_backend(context%handle))
  end function

  ! Advice, such as how to use idle GPUs, one line for each.
  function rowgemm_notes(context) result(text)
    type(rowgemm_context), intent(in) :: context
    character(:), allocatable :: text
    text = text_of(c_notes(context%handle))
  end function

  function array_fp64(array, layout) result(matrix)
    real(c_double), pointer, intent(in) :: array(:, :)
    type(rowgemm_matrix), intent(in), optional :: layout
    type(rowgemm_matrix) :: matrix
    integer(c_int64_t) :: at(2)
    matrix = shaped(rowgemm_fp64, shape(array, c_int64_t), layout)
    if (size(array, kind=c_int64_t) == 0) return
    at = lbound(array, kind=c_int64_t)
    call place(matrix, storage_size(array) / 8, c_loc(array(at(1), at(2))), &
               c_loc(array(min(at(1) + 1, ubound(array, 1, c_int64_t)), at(2))), &
               c_loc(array(at(1), min(at(2) + 1, ubound(array, 2, c_int64_t)))))
  end function

  function array_fp32(array, layout) result(matrix)
    real(c_float), pointer, intent(in) :: array(:, :)
    type(rowgemm_matrix), intent(in), optional :: layout
    type(rowgemm_matrix) :: matrix
    integer(c_int64_t) :: at(2)
    matrix = shaped(rowgemm_fp32, shape(array, c_int64_t), layout)
    if (size(array, kind=c_int64_t) == 0) return
    at = lbound(array, kind=c_int64_t)
    call place(matrix, storage_size(array) / 8, c_loc(array(at(1), at(2))), &
               c_loc(array(min(at(1) + 1, ubound(array, 1, c_int64_t)), at(2))), &
               c_loc(array(at(1), min(at(2) + 1, ubound(array, 2, c_int64_t)))))
  end function

  function array_complex_fp64(array, layout) result(matrix)
    complex(c_double_complex), pointer, intent(in) :: array(:, :)
    type(rowgemm_matrix), intent(in), optional :: layout
    type(rowgemm_matrix) :: matrix
    integer(c_int64_t) :: at(2)
    matrix = shaped(rowgemm_complex_fp64, shape(array, c_int64_t), layout)
    if (size(array, kind=c_int64_t) == 0) return
    at = lbound(array, kind=c_int64_t)
    call place(matrix, storage_size(array) / 8, c_loc(array(at(1), at(2))), &
               c_loc(array(min(at(1) + 1, ubound(array, 1, c_int64_t)), at(2))), &
               c_loc(array(at(1), min(at(2) + 1, ubound(array, 2, c_int64_t)))))
  end function

  function array_complex_fp32(array, layout) result(matrix)
    complex(c_float_complex), pointer, intent(in) :: array(:, :)
    type(rowgemm_matrix), intent(in), optional :: layout
    type(rowgemm_matrix) :: matrix
    integer(c_int64_t) :: at(2)
    matrix = shaped(rowgemm_complex_fp32, shape(array, c_int64_t), layout)
    if (size(array, kind=c_int64_t) == 0) return
    at = lbound(array, kind=c_int64_t)
    call place(matrix, storage_size(array) / 8, c_loc(array(at(1), at(2))), &
               c_loc(array(min(at(1) + 1, ubound(array, 1, c_int64_t)), at(2))), &
               c_loc(array(at(1), min(at(2) + 1, ubound(array, 2, c_int64_t)))))
  end function

  function shaped(type, extents, layout) result(matrix)
    integer(c_int), intent(in) :: type
    integer(c_int64_t), intent(in) :: extents(2)
    type(rowgemm_matrix), intent(in), optional :: layout
    type(rowgemm_matrix) :: matrix
    matrix = rowgemm_row_blocks
    if (present(layout)) matrix = layout
    matrix%type = type
    matrix%data = c_null_ptr
    matrix%stride = extents(1)
    matrix%rows%room = extents(1)
    matrix%columns%room = extents(2)
    if (matrix%rows%block == 0) matrix%rows%size = extents(1)
    if (matrix%columns%block == 0) matrix%columns%size = extents(2)
  end function

  ! Takes the addresses of the first entry and of its neighbours. Where it has none, it stands in.
  subroutine place(matrix, bytes, first, below, beside)
    type(rowgemm_matrix), intent(inout) :: matrix
    integer, intent(in) :: bytes
    type(c_ptr), intent(in) :: first, below, beside
    integer(c_intptr_t) :: down, across
    down = transfer(below, down) - transfer(first, down)
    across = transfer(beside, across) - transfer(first, across)
    matrix%data = first
    if (across /= 0) matrix%stride = across / bytes
    if ((down /= 0 .and. down /= bytes) .or. mod(across, int(bytes, c_intptr_t)) /= 0) matrix%stride = -1
  end subroutine

  subroutine convert(number, converted, known)
    class(*), intent(in) :: number
    type(scalar), intent(out) :: converted
    logical, intent(out) :: known
    known = .true.
    select type (number)
    type is (integer)
      converted = scalar(real(number, c_double))
    type is (real(c_float))
      converted = scalar(number)
    type is (real(c_double))
      converted = scalar(number)
    type is (complex(c_float_complex))
      converted = scalar(real(number), aimag(number))
    type is (complex(c_double_complex))
      converted = scalar(real(number), aimag(number))
    class default
      known = .false.
    end select
  end subroutine

  integer(c_int) function op_of(letter)
    character, intent(in) :: letter
    op_of = max(index('NTRC', letter), index('ntrc', letter)) - 1
  end function

  character(256) function terminated(name)
    character(*), intent(in), optional :: name
    terminated = c_null_char
    if (present(name)) terminated = name(:min(255, len_trim(name))) // c_null_char
  end function

  function text_of(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  ! As with Fortran's own statements, a failure ends the program unless the caller takes a status.
  subroutine report(code, status)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: status
    if (present(status)) then
      status = code
    else if (code /= rowgemm_success) then
      write (error_unit, '(2a)') 'rowgemm: ', rowgemm_message()
      error stop code
    end if
  end subroutine

end module
