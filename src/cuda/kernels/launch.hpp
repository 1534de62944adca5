#pragma once

#include <cuda_runtime_api.h>

#include "model/tiles.hpp"
#include "model/work.hpp"

namespace rowgemm::cuda {

/// A matrix in device memory, as plain entries of some size.
struct Entries {
  const std::byte* data;
  Index rows;
  Index columns;
  Index pitch;  ///< bytes from one row to the next
  Index bytes;  ///< of one entry
};

inline Entries entries(ConstView matrix) {
  return {matrix.data, matrix.rows, matrix.columns, matrix.stride_bytes(),
          element_bytes(matrix.precision)};
}

/// Of an entry of A or B once `launch_narrowing` has been over it, which leaves bf16, fp16 and fp8
/// entries packed into the front of each row.
constexpr int operand_bytes(Precision precision) {
  if (precision == Precision::bf16 || precision == Precision::fp16) return 2;
  return precision == Precision::fp8 ? 1 : static_cast<int>(element_bytes(precision));
}

inline Entries operand(ConstView matrix) {
  Entries found = entries(matrix);
  found.bytes = operand_bytes(matrix.precision);
  return found;
}

/// C = A·B, or with `accumulate` the FMA chains continued from C, on matrices in device memory.
/// Their rows are padded as `device_stride` says. Kernels may read the padding, and overwrite C's.
struct Launch {
  ConstView a;
  ConstView b;
  View c;
  bool accumulate = false;
  cudaStream_t stream = nullptr;
  int multiprocessors = 0;
  Index turn = 0;         ///< shifts which block takes which tile
  int* owners = nullptr;  ///< if set, gets the multiprocessor of each checked tile
  /// If set, `batons_per_multiprocessor` zeros for each multiprocessor. Blocks signal through them
  /// when they hand on a tile, and leave them zero.
  int* batons = nullptr;
  unsigned* arrivals = nullptr;  ///< likewise one zero, through which they keep in step
  bool same_b = false;           ///< B has not changed since the launch before this one
  /// B is made of whole blocks [x, y; -y, x], so a kernel need not read its odd rows.
  bool expanded_b = false;
};

constexpr int batons_per_block = 8;  ///< one for each warp that holds sums
constexpr int batons_per_multiprocessor = 2 * batons_per_block;

// These enqueue one kernel, and leave errors to cudaGetLastError.
KernelGrid launch_fp64_sm90(const Launch& launch);
KernelGrid launch_fp32_sm90(const Launch& launch);
KernelGrid launch_tf32_sm90(const Launch& launch);
KernelGrid launch_half_sm90(const Launch& launch);
KernelGrid launch_fp8_sm90(const Launch& launch);
KernelGrid launch_mma_sm80(const Launch& launch);
KernelGrid launch_widened_fp8_sm80(const Launch& launch);
KernelGrid launch_portable(const Launch& launch);
KernelGrid launch_textbook(const Launch& launch);
/// Rounds an operand in a narrow precision, in place, and pads its rows with zeros to a multiple of
/// `packed_grain` entries, as cuBLASLt needs.
constexpr Index packed_grain = 16;
void launch_narrowing(View operand, cudaStream_t stream);
/// Writes the transpose of a matrix of bytes, in rows that are `pitch` apart.
void launch_transposition(const Entries& bytes, std::byte* to, Index pitch, cudaStream_t stream);
/// The rows of `update.c` need no padding, and nothing beside them is touched.
void launch_update(const Update& update, ConstView chains, cudaStream_t stream);
void launch_tile_sums(ConstView matrix, const int* owners, TileSum* sums, cudaStream_t stream);

/// Whether the code that the current device gets was compiled for Ampere or later, or in fp8 for
/// Ada or later.
bool mma_sm80_is_built(Precision precision);

}  // namespace rowgemm::cuda
