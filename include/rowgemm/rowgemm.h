#ifndef ROWGEMM_ROWGEMM_H
#define ROWGEMM_ROWGEMM_H

/* C = alpha op(A) op(B) + beta C, on matrices that are spread over the ranks of a communicator.
 * No exception leaves these functions, and they print nothing. See docs/library.md. */

#include <mpi.h>
#include <stdint.h>

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C */
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What the functions return, alike on every rank. The values are the program's exit codes. */
enum {
  ROWGEMM_SUCCESS = 0,
  ROWGEMM_INTERNAL = 1,   /* a fault in rowgemm or in MPI */
  ROWGEMM_INVALID = 2,    /* the arguments, or too little memory */
  ROWGEMM_DEVICE = 12,    /* a GPU reported an error */
  ROWGEMM_WRONG_BITS = 13 /* the product failed its verification */
};

/* The types of entries. A complex entry is its real part, followed by its imaginary part. */
enum { ROWGEMM_FP64 = 1, ROWGEMM_FP32 = 2, ROWGEMM_COMPLEX_FP64 = 3, ROWGEMM_COMPLEX_FP32 = 4 };

/* What is done to an operand. */
enum {
  ROWGEMM_AS_IS = 0,
  ROWGEMM_TRANSPOSE = 1,
  ROWGEMM_CONJUGATE = 2,
  ROWGEMM_CONJUGATE_TRANSPOSE = 3
};

enum { ROWGEMM_ROW_MAJOR = 0, ROWGEMM_COLUMN_MAJOR = 1 };
enum { ROWGEMM_HOST_MEMORY = 0, ROWGEMM_DEVICE_MEMORY = 1 };

/* As a side's `first_group`, every group holds all of the side. As its `count`, the submatrix
 * reaches to the end. */
enum { ROWGEMM_ALL = -1 };

/* The rows of a matrix, or its columns, and how they are dealt to groups of ranks. Indices start
 * at 0. Where `block` is 0, each group holds one stretch, and the stretches follow each other in
 * the order of the groups. Otherwise the groups take blocks in turns, as in ScaLAPACK. */
typedef struct rowgemm_side {
  int64_t size;        /* of the whole side, but where `block` is 0, of this rank's stretch */
  int64_t block;       /* the length of a block, or 0 */
  int64_t groups;      /* the grid's rows or columns, or 0 for as many as the other side leaves */
  int64_t first_group; /* the group that holds the first block, or ROWGEMM_ALL */
  int64_t first_block; /* the length of the first block, or 0 for `block` */
  int64_t offset;      /* where the submatrix that takes part in the product starts */
  int64_t count;       /* its length, or ROWGEMM_ALL */
  int64_t room;        /* how many this rank's array has, which is then checked; 0 if unknown */
} rowgemm_side;

/* A distributed matrix, as one rank holds it. The groups of its rows and of its columns make up a
 * grid of all ranks. All ranks give the same, but for `data`, `stride`, `memory`, `room` and the
 * sizes of their stretches. */
typedef struct rowgemm_matrix {
  void* data;     /* this rank's entries of the whole matrix. Those of A and B are only read */
  int64_t stride; /* entries from one row to the next, or one column; 0 if there are no gaps */
  rowgemm_side rows;
  rowgemm_side columns;
  int type;       /* ROWGEMM_FP64, and so on */
  int order;      /* of the entries in memory */
  int grid_order; /* of the ranks in the grid */
  int memory;
} rowgemm_matrix;

/* Alpha or beta. It is rounded to the matrices' type. */
typedef struct rowgemm_scalar {
  double real;
  double imaginary;
} rowgemm_scalar;

/* Zeros and null pointers stand for the defaults. All ranks give the same `precision` and `verify`.
 */
typedef struct rowgemm_settings {
  const char* precision; /* such as "tf32". It applies to the types that it can serve */
  const char* backend;   /* "auto", "cuda", "openmp", "serial", "cublas" or "blas" */
  const char* verify;    /* "fast", "full" or "off" */
  int64_t device_memory; /* the most bytes to take on the GPU */
  int threads;
  int share_gpus;
} rowgemm_settings;

/* Keeps communicators, the ranks' placement and workspace from one product to the next. */
typedef struct rowgemm_context rowgemm_context;

/* Collective. `settings` may be null. After a failure, `*context` is null. */
int rowgemm_create(MPI_Comm communicator, const rowgemm_settings* settings,
                   rowgemm_context** context);
/* The same, for a communicator's Fortran handle. */
int rowgemm_create_fortran(MPI_Fint communicator, const rowgemm_settings* settings,
                           rowgemm_context** context);
/* The same, for this process alone. If MPI has not been started, this starts it, which needs no
 * launcher, and ends it when the process exits. */
int rowgemm_create_alone(const rowgemm_settings* settings, rowgemm_context** context);

/* Every rank calls this, before or after MPI_Finalize. It waits for nobody, and ignores null. */
void rowgemm_destroy(rowgemm_context* context);

/* Collective. C = alpha op(A) op(B) + beta C, on the three submatrices. */
int rowgemm_gemm(rowgemm_context* context, int op_a, int op_b, rowgemm_scalar alpha,
                 const rowgemm_matrix* a, const rowgemm_matrix* b, rowgemm_scalar beta,
                 const rowgemm_matrix* c);

/* Why this thread's latest failed call failed. The text lasts until its next failure. */
const char* rowgemm_message(void);
/* The rank on which that failure arose, or -1 if it concerns no one rank. */
int rowgemm_failed_rank(void);

/* What this rank computed the latest product with, such as "openmp" or "cuda". */
const char* rowgemm_backend(const rowgemm_context* context);
/* Advice, such as how to use idle GPUs, one line for each. It lasts until the next product. */
const char* rowgemm_notes(const rowgemm_context* context);

/* This rank's `rows` of a row-major matrix whose blocks are stacked in the order of the ranks. */
rowgemm_matrix rowgemm_row_blocks(int type, const void* data, int64_t rows, int64_t columns);

/* A column-major matrix of `rows` and `columns` in all, dealt in square blocks to a row-major grid,
 * which is ScaLAPACK's usual layout. */
rowgemm_matrix rowgemm_block_cyclic(int type, const void* data, int64_t rows, int64_t columns,
                                    int64_t block, int grid_rows, int grid_columns);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
