! The Fortran module on two ranks. Entries are small integers, so MATMUL's results are exact.
program fortran_test
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use rowgemm
  implicit none
  type(rowgemm_context) :: context
  complex(real64), target :: a(6, 4), b(4, 6), c(0:7, -1:6), expected(6, 6)
  integer :: threading, rank, status, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, threading)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  a = reshape([(cmplx(i, 3 - i, real64), i = 1, 24)], shape(a))
  b = reshape([(cmplx(mod(i, 5), i, real64), i = 1, 24)], shape(b))

  call rowgemm_create(context, MPI_COMM_WORLD%MPI_VAL, status, backend='abacus')
  call require(status == rowgemm_invalid .and. index(rowgemm_message(), "'abacus'") > 0, 'a bad setting')
  call rowgemm_create(context, MPI_COMM_WORLD%MPI_VAL, backend='serial  ', verify='full', threads=1)
  call sections_are_multiplied_in_place
  call every_type_is_told_apart
  call block_cyclic_columns_take_turns
  call one_ranks_mistake_is_refused_on_both
  call require(rowgemm_backend(context) == 'serial', 'the back end')
  call MPI_Finalize()
  call rowgemm_destroy(context)
  call rowgemm_destroy(context)

contains

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'wrong: ' // what
  end subroutine

  subroutine sections_are_multiplied_in_place
    integer :: first, last
    ! Rank 0 has one row of A, and all rows of B.
    first = 1 + rank
    last = 1 + 5 * rank
    c = 7
    expected = (2, 1) * matmul(conjg(a), b) - 7
    call rowgemm_gemm(context, 'r', 'N', (2.0, 1.0), rowgemm_array(a(first:last, :)), &
                      rowgemm_array(b(1:4 - 4 * rank, :)), -1, rowgemm_array(c(first:last, 0:5)))
    call require(all(abs(c(first:last, 0:5) - expected(first:last, :)) <= 0), 'sections')
    c(first:last, 0:5) = 7
    call require(all(abs(c - 7) <= 0), 'what lies around a section')
  end subroutine

  subroutine every_type_is_told_apart
    type(rowgemm_context) :: alone
    real(real64), target :: x(6, 4), xx(4, 4)
    real(real32), target :: y(6, 4), yy(6, 6)
    complex(real32), target :: z(6, 4), zz(4, 4)
    x = real(a)
    y = real(x, real32)
    z = cmplx(a, kind=real32)
    call rowgemm_create(alone)
    call rowgemm_gemm(alone, 'T', 'N', 1d0, rowgemm_array(x), rowgemm_array(x), 0d0, rowgemm_array(xx))
    call rowgemm_gemm(alone, 'N', 'T', 1.0, rowgemm_array(y), rowgemm_array(y), 0.0, rowgemm_array(yy))
    call rowgemm_gemm(alone, 'C', 'N', (0d0, 1d0), rowgemm_array(z), rowgemm_array(z), 0, rowgemm_array(zz))
    call rowgemm_destroy(alone)
    call require(all(abs(xx - matmul(transpose(x), x)) <= 0), 'fp64')
    call require(all(abs(yy - matmul(y, transpose(y))) <= 0), 'fp32')
    call require(all(abs(zz - (0, 1) * matmul(conjg(transpose(z)), z)) <= 0), 'complex fp32')
  end subroutine

  subroutine block_cyclic_columns_take_turns
    complex(real64), target :: own(6, 3)
    expected = matmul(a, b)
    call rowgemm_gemm(context, 'N', 'N', 1, &
                      rowgemm_array(a(:, 1 + 2 * rank:2 + 2 * rank), rowgemm_column_blocks), &
                      rowgemm_array(b(:, 1 + rank::2), rowgemm_block_cyclic(4, 6, 1, 1, 2)), &
                      0, rowgemm_array(own, rowgemm_block_cyclic(6, 6, 1, 1, 2)))
    call require(all(abs(own - expected(:, 1 + rank::2)) <= 0), 'block-cyclic')
  end subroutine

  subroutine one_ranks_mistake_is_refused_on_both
    type(rowgemm_matrix) :: left, right, result
    integer :: statuses(3)
    c = 7
    left = rowgemm_array(a(1:3, :))
    right = rowgemm_array(b(1:2, :))
    result = rowgemm_array(c(1:3, 1:6))
    call rowgemm_gemm(context, merge('N', 'X', rank == 0), 'N', 1, left, right, 0, result, statuses(1))
    call rowgemm_gemm(context, 'N', 'N', 'one', left, right, 0, result, statuses(2))
    call rowgemm_gemm(context, 'N', 'N', 1, rowgemm_array(a(1:3 + 2 * rank:1 + rank, :)), right, 0, &
                      result, statuses(3))
    call require(all(statuses == rowgemm_invalid) .and. rowgemm_failed_rank() == 1, 'the refusals')
    call require(index(rowgemm_message(), "A's stride") > 0 .and. all(abs(c - 7) <= 0), 'a refusal')
    call rowgemm_gemm(context, 'N', 'N', 1, left, right, 0, &
                      rowgemm_array(c(1:6, 1:3 - rank), rowgemm_block_cyclic(6, 6, 1, 1, 2)), statuses(1))
    call require(index(rowgemm_message(), 'dealt 3 columns of C, but its array has 2') > 0 .and. &
                 statuses(1) == rowgemm_invalid .and. all(abs(c - 7) <= 0), 'too small an array')
  end subroutine

end program
