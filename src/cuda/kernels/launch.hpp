#pragma once

#include <cuda_runtime_api.h>

#include "core/device.hpp"

namespace rowgemm::cuda {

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
};

// These enqueue one kernel, and leave errors to cudaGetLastError.
Grid launch_fp64_sm90(const Launch& launch);
Grid launch_fp32_sm90(const Launch& launch);
Grid launch_portable(const Launch& launch);
Grid launch_textbook(const Launch& launch);
void launch_tile_sums(ConstView matrix, const int* owners, TileSum* sums, cudaStream_t stream);

}  // namespace rowgemm::cuda
