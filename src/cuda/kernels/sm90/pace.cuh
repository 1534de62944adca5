#pragma once

#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {

/// Keeps the blocks of a kernel in step. They share their operands in L2 only while they are near
/// the same place in k, and over many waves the faster multiprocessors would draw ahead. So a block
/// starts a full wave only when all have nearly fetched the one before it. The slowest never waits.
///
/// It belongs to the block's producer.
class Pace {
 public:
  __device__ explicit Pace(const TileOrder& order) : order_(order) {}

  /// Comes before each piece. A block that has waited in vain, for a microsecond or so for each of
  /// a tile's stages, waits no more. So the blocks need not all run at once.
  __device__ void start_piece() {
    const unsigned due = wave_++ * gridDim.x;
    if (wave_ == 1 || wave_ > order_.paced_waves) return;
    const ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device> arrivals(*order_.arrivals);
    for (int polls = 0; patient_ && arrivals.load(::cuda::memory_order_relaxed) < due; ++polls) {
      patient_ = polls / 4 < order_.deal.stages;
    }
  }

  /// One thread calls this before each stage. The last arrival of all leaves the count at zero.
  __device__ void start_stage(int stage) const {
    if (stage == order_.deal.stages - greatest_lead && wave_ <= order_.paced_waves) {
      atomicInc(order_.arrivals, order_.paced_waves * gridDim.x - 1);
    }
  }

 private:
  const TileOrder& order_;
  int wave_ = 0;
  bool patient_ = true;
};

}  // namespace rowgemm::cuda
