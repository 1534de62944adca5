#pragma once

// What the sm_90 kernels share: one producer warp fills a ring of shared-memory stages through
// TMA, and eight consumer warps empty it. Each stage has a "full" and an "empty" mbarrier. In a
// cluster of two blocks, each loads half of the operand that they share into both.

#include "cuda/kernels/sm90/pace.cuh"
#include "cuda/kernels/sm90/ptx.cuh"

namespace rowgemm::cuda {

constexpr int consumer_warps = 8;
/// The producer needs a warpgroup of its own, since registers are traded by warpgroup.
constexpr int pipeline_threads = (consumer_warps + 4) * 32;
/// Of one row of a swizzled box.
constexpr int row_bytes = 128;

/// One thread's place in the ring, which takes all shared memory but `spare_bytes`.
template <int stage_bytes, int cluster_blocks = 1, int spare_bytes = 0>
class StageRing {
 public:
  static constexpr int blocks = cluster_blocks;
  /// The 128-byte swizzle repeats every 1024 bytes, so stages start on such a boundary.
  static constexpr int alignment = 1024;
  static constexpr int stages = (225 * 1024 - spare_bytes) / stage_bytes;
  static constexpr int shared_bytes = stages * (stage_bytes + 16) + spare_bytes + alignment;
  static_assert(stage_bytes % alignment == 0 && shared_bytes <= 227 * 1024);

  /// All threads of the cluster construct it together.
  __device__ explicit StageRing(const void* shared)
      : base_((static_cast<std::uint32_t>(__cvta_generic_to_shared(shared)) + alignment - 1) &
              ~std::uint32_t{alignment - 1}) {
    if (threadIdx.x == 0) {
      for (int stage = 0; stage < stages; ++stage) {
        ptx::barrier_init(full(stage), 1);
        ptx::barrier_init(empty(stage), consumer_warps * blocks);
      }
      ptx::fence_async_proxy();
    }
    if constexpr (blocks == 1) {
      __syncthreads();
    } else {
      ptx::sync_cluster();
    }
  }

  /// The current stage's address in shared memory.
  __device__ std::uint32_t stage() const { return base_ + stage_ * stage_bytes; }
  __device__ std::uint32_t spare() const { return base_ + stages * stage_bytes; }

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

  /// Producer: keeps the block alive for as long as the other may still arrive at its barriers.
  __device__ void close() {
    for (int stage = 0; blocks > 1 && stage < stages; ++stage, advance()) {
      ptx::barrier_wait(empty(stage_), parity_ ^ 1);
    }
  }

  /// Consumer: holds the ring's address in a uniform register. The compiler would derive it again
  /// at every stage, which delays a warp that has no tensor instruction under way.
  __device__ void hold_address() { base_ = __shfl_sync(~0u, base_ + threadIdx.x % 32, 0); }

  /// Consumer: waits for the stage's data.
  __device__ void await() const { ptx::barrier_wait(full(stage_), parity_); }

  /// Consumer: the whole warp has finished with the stage before this one.
  __device__ void release_previous() const {
    const std::uint32_t barrier = empty(stage_ == 0 ? stages - 1 : stage_ - 1);
    if constexpr (blocks == 1) {
      if (threadIdx.x % 32 == 0) ptx::barrier_arrive(barrier);
    } else {
      if (threadIdx.x % 32 < blocks) ptx::barrier_arrive(barrier, threadIdx.x % 32);
    }
  }

  /// Consumer: lets so many stages pass unused.
  __device__ void skip(int count) {
#pragma unroll 1
    for (; count > 0; --count) {
      await();
      advance();
      __syncwarp();
      release_previous();
    }
  }

  /// Consumer: the whole warp has issued its loads from this stage and moves on. It awaits the next
  /// if it `needs` it.
  __device__ void next(bool needs) {
    static_assert(blocks == 1);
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
    return spare() + spare_bytes + stage * 8;
  }
  __device__ std::uint32_t empty(int stage) const {
    return full(stages + stage);
  }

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

/// The compiler can see that this is the same for the whole warp.
__device__ inline int warp_number() {
  return __shfl_sync(~0u, threadIdx.x / 32, 0);
}

template <class T>
__device__ inline T& in_shared(std::uint32_t address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

/// What a kernel is told beside its tensor maps.
struct Job {
  View c;
  TileOrder order;
};

/// A kernel's body. `fill(to, tile, stage, barrier)` starts one stage's loads, and `consume(ring)`
/// multiplies the block's tiles.
template <class Ring, class Fill, class Consume>
__device__ inline void run_pipeline(const TileOrder& order, Fill fill, Consume consume) {
  extern __shared__ char shared[];
  Ring ring(shared);
  ptx::follow_previous_kernel();
  if (warp_number() >= consumer_warps) {
    ptx::give_up_registers();
    // The whole warp walks the tiles, which lets it use the uniform registers. If it spilled, the
    // assembler would also stop avoiding bank conflicts in the consumers' code.
    if (warp_number() != consumer_warps) return;
    Pace pace(order);
    order.for_each_piece([&](int2 tile, Piece piece) {
      if (ptx::elect_one()) order.sign(tile);
      pace.start_piece();
#pragma unroll 1
      for (int stage = piece.begin; stage < piece.end; ++stage, ring.advance()) {
        if (ptx::elect_one()) {
          pace.start_stage(stage);
          fill(ring.stage(), tile, stage, ring.begin_fill());
        }
        __syncwarp();
      }
    });
    ring.close();
  } else {
    ptx::take_registers();
    consume(ring);
  }
}

template <class Ring, class Kernel, class... Arguments>
KernelGrid launch_pipeline(Kernel kernel, cudaStream_t stream, const TileOrder& order,
                           const Arguments&... arguments) {
  const int blocks = order.blocks();
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {Ring::blocks, 1, 1};
  const cudaLaunchConfig_t configuration{dim3(blocks),       dim3(pipeline_threads),
                                         Ring::shared_bytes, stream,
                                         attributes,         Ring::blocks > 1 ? 2u : 1u};
  if (cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           Ring::shared_bytes) != cudaSuccess ||
      cudaLaunchKernelEx(&configuration, kernel, arguments...) != cudaSuccess) {
    return {};
  }
  return {blocks, pipeline_threads};
}

}  // namespace rowgemm::cuda
