#pragma once

// Products of matrices that the caller owns, spread over its ranks. See docs/library.md.

#include <mpi.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "rowgemm.h"

#pragma GCC visibility push(default)

namespace rowgemm {

/// One rank's rows of a row-major matrix, in host memory. A matrix is its ranks' blocks, stacked in
/// the order of the ranks. A rank may have none: `{}`.
template <class T>
struct RowBlock {
  T* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t stride = 0;  ///< elements from one row to the next, or 0 for `columns`

  /// A block that can be written, such as an earlier product, serves as A or B too.
  operator RowBlock<const T>() const { return {data, rows, columns, stride}; }
};

/// These mean what the program's options of the same names do. All ranks give the same `precision`
/// and `verify`; the rest may differ.
struct Settings {
  /// fp64 or fp64-emulated for doubles; fp32, tf32, bf16, fp16 or fp8 for floats. Empty for the
  /// first.
  std::string precision = {};
  std::string backend = "auto";    ///< or cuda, openmp, serial, cublas, blas
  std::string verify = "fast";     ///< or full, off
  int threads = 0;                 ///< 0 for OMP_NUM_THREADS, or else the rank's share of its cores
  bool share_gpus = false;         ///< or else ranks left without a GPU use their cores
  std::int64_t device_memory = 0;  ///< the most bytes to take on the GPU, or 0 for what is free
};

/// All but `backend` are the same on every rank.
struct Summary {
  double seconds = 0;  ///< of the slowest rank's multiply, with messages and copies
  double gflops = 0;
  std::string checksum;            ///< of all of C, in 16 hexadecimal digits
  std::string backend;             ///< what this rank computed with
  std::vector<std::string> notes;  ///< advice, such as how to use idle GPUs or cores
};

/// What `multiply` and a `Context` throw, alike on every rank.
class Failure : public std::runtime_error {
 public:
  /// The values are the program's exit codes.
  enum class Cause {
    internal = 1,     ///< a fault in rowgemm or in MPI
    invalid = 2,      ///< the arguments, or too little memory
    device = 12,      ///< a GPU reported an error
    wrong_bits = 13,  ///< C failed its verification
  };

  Failure(Cause cause, int rank, const std::string& message)
      : std::runtime_error(message), cause_(cause), rank_(rank) {}

  Cause cause() const { return cause_; }
  /// The rank on which it arose, or -1 if it concerns no one rank.
  int rank() const { return rank_; }

 private:
  Cause cause_;
  int rank_;
};

/// Collective. Overwrites `c`, which has this rank's rows of A, with their product with B. B's rows
/// may be split among the ranks in any other way. It prints nothing, and keeps nothing afterwards.
Summary multiply(MPI_Comm communicator, RowBlock<const double> a, RowBlock<const double> b,
                 RowBlock<double> c, const Settings& settings = {});
Summary multiply(MPI_Comm communicator, RowBlock<const float> a, RowBlock<const float> b,
                 RowBlock<float> c, const Settings& settings = {});

/// What is done to an operand of the general product.
enum class Op {
  as_is = ROWGEMM_AS_IS,
  transpose = ROWGEMM_TRANSPOSE,
  conjugate = ROWGEMM_CONJUGATE,
  conjugate_transpose = ROWGEMM_CONJUGATE_TRANSPOSE,
};

/// A distributed matrix of float, double or std::complex of either. rowgemm.h describes its fields.
template <class T>
struct DistributedMatrix : rowgemm_matrix {
  using Entry = std::remove_const_t<T>;
  static constexpr int entry_type =
      std::is_same_v<Entry, double>                 ? ROWGEMM_FP64
      : std::is_same_v<Entry, float>                ? ROWGEMM_FP32
      : std::is_same_v<Entry, std::complex<double>> ? ROWGEMM_COMPLEX_FP64
      : std::is_same_v<Entry, std::complex<float>>  ? ROWGEMM_COMPLEX_FP32
                                                    : 0;
  static_assert(entry_type != 0, "entries are float, double, or std::complex of either");

  /// So many rows and columns of the whole matrix, from this entry on.
  DistributedMatrix submatrix(std::int64_t first_row, std::int64_t first_column,
                              std::int64_t row_count, std::int64_t column_count) const {
    DistributedMatrix part = *this;
    part.rows.offset = first_row;
    part.rows.count = row_count;
    part.columns.offset = first_column;
    part.columns.count = column_count;
    return part;
  }
};

/// This rank's `rows` of a row-major matrix whose blocks are stacked in the order of the ranks.
template <class T>
DistributedMatrix<T> row_blocks(T* data, std::int64_t rows, std::int64_t columns) {
  return {rowgemm_row_blocks(DistributedMatrix<T>::entry_type, data, rows, columns)};
}

/// A column-major matrix of `rows` and `columns` in all, dealt in square blocks to a row-major
/// grid.
template <class T>
DistributedMatrix<T> block_cyclic(T* data, std::int64_t rows, std::int64_t columns,
                                  std::int64_t block, int grid_rows, int grid_columns) {
  return {rowgemm_block_cyclic(DistributedMatrix<T>::entry_type, data, rows, columns, block,
                               grid_rows, grid_columns)};
}

/// Keeps communicators, the ranks' placement and workspace from one product to the next. It may be
/// destroyed before or after MPI_Finalize.
class Context {
 public:
  /// Collective.
  explicit Context(MPI_Comm communicator, const Settings& settings = {}) {
    const rowgemm_settings plain{settings.precision.c_str(), settings.backend.c_str(),
                                 settings.verify.c_str(),    settings.device_memory,
                                 settings.threads,           settings.share_gpus ? 1 : 0};
    rowgemm_context* made = nullptr;
    check(rowgemm_create(communicator, &plain, &made));
    handle_.reset(made);
  }

  /// Collective. C = alpha·op(A)·op(B) + beta·C.
  template <class A, class B, class C>
  void gemm(Op op_a, Op op_b, typename DistributedMatrix<C>::Entry alpha,
            const DistributedMatrix<A>& a, const DistributedMatrix<B>& b,
            typename DistributedMatrix<C>::Entry beta, const DistributedMatrix<C>& c) {
    static_assert(
        std::is_same_v<std::remove_const_t<A>, C> && std::is_same_v<std::remove_const_t<B>, C>,
        "A, B and C have one type of entry, and C's is not const");
    check(rowgemm_gemm(handle_.get(), static_cast<int>(op_a), static_cast<int>(op_b),
                       {std::real(alpha), std::imag(alpha)}, &a, &b,
                       {std::real(beta), std::imag(beta)}, &c));
  }

  /// What this rank computed the latest product with.
  std::string backend() const { return rowgemm_backend(handle_.get()); }
  /// Advice, such as how to use idle GPUs, one line for each.
  std::string notes() const { return rowgemm_notes(handle_.get()); }

 private:
  static void check(int status) {
    if (status == ROWGEMM_SUCCESS) return;
    throw Failure(static_cast<Failure::Cause>(status), rowgemm_failed_rank(), rowgemm_message());
  }

  std::unique_ptr<rowgemm_context, void (*)(rowgemm_context*)> handle_{nullptr, rowgemm_destroy};
};

}  // namespace rowgemm

#pragma GCC visibility pop
