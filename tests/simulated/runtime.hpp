#pragma once

#include "simulated/node.hpp"

namespace rowgemm::simulated {

/// Leaves the error for cudaGetLastError, and returns it.
cudaError_t fail(cudaError_t error);

Gpu& gpu_at(int ordinal);

/// Queues work on the current device. A failure is also left for cudaGetLastError.
cudaError_t enqueue(cudaStream_t stream, Work work);

/// Checks that the current device may use the region.
Access access_to(const char* user, Region region, Use use);

}  // namespace rowgemm::simulated
