! C = 2 A^T A + C, where each rank owns 100 rows of A and 10 columns of C.
program general
  use mpi_f08
  use rowgemm
  implicit none
  double precision, allocatable, target :: a(:, :), c(:, :)
  type(rowgemm_context) :: context
  integer :: threading, rank, ranks

  call MPI_Init_thread(MPI_THREAD_FUNNELED, threading)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  allocate (a(100, 10 * ranks), source=0.5d0)
  allocate (c(10 * ranks, 10), source=1d0)

  call rowgemm_create(context, MPI_COMM_WORLD%MPI_VAL)
  call rowgemm_gemm(context, 'T', 'N', 2d0, rowgemm_array(a), rowgemm_array(a), &
                    1d0, rowgemm_array(c, rowgemm_column_blocks))
  if (rank == 0) print '(a, f0.1)', 'C(1, 1) = ', c(1, 1)
  call rowgemm_destroy(context)
  call MPI_Finalize()
end program
