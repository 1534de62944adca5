/* C = 2 A^T A + C, where each rank owns 100 rows of A, and C is dealt in blocks of 4 rows. */
#include <rowgemm/rowgemm.h>
#include <stdio.h>

enum { rows = 100, n = 30 };

int main(int argc, char** argv) {
  static double a_entries[rows * n], c_entries[n * n];
  int threading = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 0; i < rows * n; ++i) a_entries[i] = 0.5;
  for (int i = 0; i < n * n; ++i) c_entries[i] = 1;

  const rowgemm_matrix a = rowgemm_row_blocks(ROWGEMM_FP64, a_entries, rows, n);
  const rowgemm_matrix c = rowgemm_block_cyclic(ROWGEMM_FP64, c_entries, n, n, 4, ranks, 1);
  const rowgemm_scalar alpha = {2, 0}, beta = {1, 0};

  rowgemm_context* context = NULL;
  int status = rowgemm_create(MPI_COMM_WORLD, NULL, &context);
  if (status == ROWGEMM_SUCCESS)
    status = rowgemm_gemm(context, ROWGEMM_TRANSPOSE, ROWGEMM_AS_IS, alpha, &a, &a, beta, &c);
  if (rank == 0 && status == ROWGEMM_SUCCESS) printf("C[0][0] = %g\n", c_entries[0]);
  if (rank == 0 && status != ROWGEMM_SUCCESS) fprintf(stderr, "%s\n", rowgemm_message());
  rowgemm_destroy(context);
  MPI_Finalize();
  return status;
}
