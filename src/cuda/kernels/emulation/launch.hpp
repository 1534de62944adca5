#pragma once

// The kernels of fp64-emulated. Each function enqueues, and leaves errors to cudaGetLastError.

#include <cuda_runtime_api.h>

#include "emulation/basis.hpp"
#include "emulation/survey.hpp"
#include "model/work.hpp"

namespace rowgemm::cuda {

/// Some rows of A or some columns of B, and what is known about them, all in device memory.
struct Lines {
  ConstView matrix;
  bool are_columns;
  emulation::Line* lines;
  double* balance;  ///< B's factor for each step of k

  constexpr Index count() const { return are_columns ? matrix.columns : matrix.rows; }
  constexpr Index depth() const { return are_columns ? matrix.rows : matrix.columns; }
  Lines part(Range range) const {
    return {are_columns ? matrix.column_block(range) : matrix.row_block(range), are_columns,
            lines + range.begin, balance};
  }
};

/// The least of the overlaps comes in this many pieces.
constexpr int overlap_pieces = 512;

/// What the survey says of one strip. The GPU writes it straight into pinned host memory.
struct StripReport {
  emulation::Profile a;
  emulation::Profile b;
  std::array<emulation::Sample, emulation::samples_per_strip> samples;
  std::array<float, overlap_pieces> overlaps;
};

/// Fills the balance, the lines, and all of each strip's report but its overlaps.
void launch_survey(const Lines& a, const Lines& b, Index strip_rows, StripReport* reports,
                   cudaStream_t stream);

/// Writes a prepared bf16 operand: magnitudes over their line's norm, rounded down, for runs of k
/// `spacing` apart.
void launch_magnitudes(const Lines& from, Index spacing, View to, cudaStream_t stream);

/// Finds the least entry of their product, leaving out lines of zeros. Unless this is the strip's
/// `first` panel, the least so far counts too.
void launch_least_overlap(ConstView product, const Lines& a, const Lines& b, bool first,
                          StripReport* report, cudaStream_t stream);

/// One product of signed bytes for each modulus, each reduced to unsigned bytes. Every matrix has
/// one plane for each modulus, one after the other, and its sides are padded with zeros.
struct ResidueProduct {
  std::byte* a;  ///< m × k
  std::byte* b;  ///< n × k: transposed
  std::byte* c;  ///< m × n, its columns in `stored_column` order
  Shape shape;   ///< with the padding
  int planes;
};

/// Each 64 columns of C's residues lie as the tensor cores' threads hold them: the first and second
/// of every eight, then the third and fourth, and so on. This is the column at a place in a row.
constexpr int stored_column(int place) {
  return place / 64 * 64 + place % 16 / 2 * 8 + place % 64 / 16 * 2 + place % 2;
}

/// Fills the planes of A or of B.
void launch_residues(const Lines& from, const emulation::Basis& basis,
                     const ResidueProduct& product, cudaStream_t stream);

/// `arrivals` is as in `Launch`, and must be set.
KernelGrid launch_int8_sm90(const ResidueProduct& product, cudaStream_t stream, int multiprocessors,
                            unsigned* arrivals);

/// Fills one plane of C from plain 32-bit sums.
void launch_reduction(const std::int32_t* sums, const ResidueProduct& product, int plane,
                      cudaStream_t stream);

/// Sets `c` from its planes, or adds to it.
void launch_reconstruction(const ResidueProduct& product, const emulation::Basis& basis,
                           const Lines& a, const Lines& b, View c, bool accumulate,
                           cudaStream_t stream);

}  // namespace rowgemm::cuda
