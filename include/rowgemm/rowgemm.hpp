#pragma once

// C (m×n) = A (m×k) · B (k×n), on blocks of rows that the caller owns. See docs/library.md.

#include <mpi.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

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
  /// fp64 or fp64-emulated for doubles; fp32, tf32, bf16 or fp16 for floats. Empty for the first.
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

/// What `multiply` throws, alike on every rank.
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

}  // namespace rowgemm

#pragma GCC visibility pop
