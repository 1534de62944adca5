#pragma once

// What the sm_90 kernels share: one producer thread fills a ring of shared-memory stages through
// TMA, and eight consumer warps empty it. Each stage has a "full" and an "empty" mbarrier.

#include <cuda.h>

#include <cstdint>

#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {

constexpr int consumer_warps = 8;
/// The producer needs a warpgroup of its own, since registers are traded by warpgroup.
constexpr int pipeline_threads = (consumer_warps + 4) * 32;

namespace ptx {

__device__ inline void barrier_init(std::uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals));
}

__device__ inline void barrier_arrive(std::uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

__device__ inline void barrier_expect(std::uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

__device__ inline void barrier_wait(std::uint32_t barrier, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra again; }" ::"r"(barrier),
      "r"(parity)
      : "memory");
}

/// Orders this thread's accesses to shared memory before TMA's later ones.
__device__ inline void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void load_box(std::uint32_t to, const CUtensorMap& map, int row, int column,
                                std::uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(barrier)
      : "memory");
}

// A block starts with 168 registers a thread. The producer's warpgroup hands its share over.
__device__ inline void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
}

__device__ inline void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
}

}  // namespace ptx

/// One thread's place in the ring.
template <int stages, int stage_bytes>
class StageRing {
 public:
  /// The 128-byte swizzle repeats every 1024 bytes, so stages start on such a boundary.
  static constexpr int alignment = 1024;
  static constexpr int shared_bytes = stages * (stage_bytes + 16) + alignment;
  static_assert(stage_bytes % alignment == 0 && shared_bytes <= 227 * 1024);

  /// All threads of the block construct it together.
  __device__ explicit StageRing(const void* shared)
      : base_((static_cast<std::uint32_t>(__cvta_generic_to_shared(shared)) + alignment - 1) &
              ~std::uint32_t{alignment - 1}) {
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < stages; ++stage) {
        ptx::barrier_init(full(stage), 1);
        ptx::barrier_init(empty(stage), consumer_warps);
      }
      ptx::fence_async_proxy();
    }
    __syncthreads();
  }

  /// The current stage's address in shared memory.
  __device__ std::uint32_t stage() const { return base_ + stage_ * stage_bytes; }

  __device__ void advance() {
    if (++stage_ == stages) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

  /// Producer: waits for the stage to be free, and returns the barrier that its loads signal.
  __device__ std::uint32_t begin_fill() const {
    ptx::barrier_wait(empty(stage_), parity_ ^ 1);
    ptx::barrier_expect(full(stage_), stage_bytes);
    return full(stage_);
  }

  /// Consumer: waits for the stage's data.
  __device__ void await() const { ptx::barrier_wait(full(stage_), parity_); }

  /// Consumer: the whole warp has read this stage and moves on. It awaits the next if it `needs`
  /// it.
  __device__ void next(bool needs) {
    // Without the fence the arrival can overtake loads that are still queued, and TMA then
    // overwrites what they were to read.
    ptx::fence_async_proxy();
    __syncwarp();
    if (threadIdx.x % 32 == 0) ptx::barrier_arrive(empty(stage_));
    advance();
    if (needs) await();
  }

 private:
  __device__ std::uint32_t full(int stage) const {
    return base_ + stages * stage_bytes + stage * 8;
  }
  __device__ std::uint32_t empty(int stage) const { return full(stages + stage); }

  std::uint32_t base_;
  int stage_ = 0;
  int parity_ = 0;
};

/// The same number in a register of its own (-0 becomes +0, which the product leaves open). Without
/// this the compiler arranges the accumulators to suit C's 16-byte loads and stores, and pays for
/// that with moves and bank conflicts in the inner loop.
template <class T>
__device__ inline T detached(T value) {
  return value + T{0};
}

template <class T>
__device__ inline T load_shared(std::uint32_t address) {
  return *static_cast<const T*>(__cvta_shared_to_generic(address));
}

/// A kernel's body. `fill(to, tile, stage, barrier)` starts one stage's loads, and Consumer has
/// `multiply_tile`.
template <class Ring, class Consumer, class Fill>
__device__ inline void run_pipeline(View c, TileOrder order, int stages, bool accumulate,
                                    Fill fill) {
  extern __shared__ char shared[];
  Ring ring(shared);
  if (threadIdx.x / 32 >= consumer_warps) {
    ptx::give_up_registers();
    if (threadIdx.x != consumer_warps * 32) return;
    for (int tile = blockIdx.x; tile < order.count(); tile += gridDim.x) {
      const int2 place = order.locate(tile);
      order.sign(place);
      for (int stage = 0; stage < stages; ++stage, ring.advance()) {
        fill(ring.stage(), place, stage, ring.begin_fill());
      }
    }
  } else {
    ptx::take_registers();
    Consumer consumer(ring);
    for (int tile = blockIdx.x; tile < order.count(); tile += gridDim.x) {
      consumer.multiply_tile(c, order.locate(tile), stages, accumulate);
    }
  }
}

/// Starts one persistent block on each multiprocessor that has a tile to take.
template <class Ring, class Kernel>
Grid launch_pipeline(Kernel kernel, const Launch& launch, const CUtensorMap& a,
                     const CUtensorMap& b, TileOrder order, int tile_k) {
  const int blocks = std::min(order.count(), launch.multiprocessors);
  const auto stages = static_cast<int>(divide_up(launch.a.columns, tile_k));
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           Ring::shared_bytes) != cudaSuccess) {
    return {};
  }
  kernel<<<blocks, pipeline_threads, Ring::shared_bytes, launch.stream>>>(
      a, b, launch.c, order, stages, launch.accumulate);
  return {blocks, pipeline_threads};
}

}  // namespace rowgemm::cuda
