// fp8 on Hopper's tensor cores. Their sums keep only 13 bits, so each stage is summed on its own
// and then added to fp32 sums, with one rounding.
//
//   block      persistent; takes tiles of C up to 256 high and 128 wide, and k in stages 128 deep
//   cluster    two of the tallest tiles side by side, which share their A
//   stage      A and B as swizzled rows of 128 bytes
//   warpgroup  64 columns of the tile, whose rows it takes in parts, for want of registers
//
// As in tf32, the instruction computes Bᵀ·Aᵀ with Bᵀ in registers, so no transposed copy of B is
// needed.

#include "cuda/kernels/byte_columns.cuh"
#include "cuda/kernels/sm90/tensor_map.hpp"
#include "cuda/kernels/sm90/transposed.cuh"
#include "cuda/kernels/sm90/wgmma.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_n = 128, tile_k = fp8_interval, steps = tile_k / wgmma::step_bytes;
constexpr std::array<TileShape, 3> shapes{
    {{256, tile_n, 100, 1, 2}, {128, tile_n, 81}, {64, tile_n, 53}}};
constexpr Tuning tuning{
    .stage_depth = tile_k, .band_rows = 2048, .hand_over_depth = 1280, .idle_loss = 0.7};
constexpr int b_bytes = tile_k * row_bytes;

template <int tile_m, int blocks>
using Ring = StageRing<b_bytes + tile_m * row_bytes, blocks>;

using Words = std::uint32_t[steps][4];

/// Loads this thread's two columns of B, with four steps of k in each word.
class ColumnLoader {
 public:
  __device__ ColumnLoader() {
    const int lane = threadIdx.x % 32, row = row_to_name(lane);
    offset_ = kept(row * row_bytes + ((threadIdx.x / 32) ^ (row % 8)) * 16);
    left_bytes_ = kept(left_column_bytes(lane));
  }

  __device__ void load(Words& pairs, std::uint32_t stage) const {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      load_transposed(pairs[step], stage + offset_ + step * wgmma::step_bytes * row_bytes);
    }
  }

  __device__ void shuffle(const Words& pairs, Words& b) const {
#pragma unroll
    for (int word = 0; word < 4 * steps; ++word) {
      const std::uint32_t* two = &pairs[word / 4][word % 4 / 2 * 2];
      asm volatile("prmt.b32 %0, %1, %2, %3;"
                   : "=r"(b[word / 4][word % 4])
                   : "r"(two[0]), "r"(two[1]), "r"(left_bytes_ + word % 2 * next_column_bytes));
    }
  }

 private:
  int offset_;
  std::uint32_t left_bytes_;
};

/// A warpgroup waits for each part and adds it up, while the other warpgroup has the tensor cores.
/// That keeps them busier than overlapping parts of half the height within one warpgroup.
template <int tile_m, class Ring>
__device__ inline void multiply_tile(Ring& ring, View c, const Stint& work) {
  constexpr int part_m = std::min(128, tile_m), parts = tile_m / part_m;
  constexpr int sums = tile_m / 2, part_sums = part_m / 2;
  if (work.tile.x * tile_n + warp_number() / 4 * 64 >= c.columns) return ring.skip(work.stages);
  const int column = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 * 2;
  const TransposedSums place{c, work.tile.y * tile_m, work.tile.x * tile_n + column};
  const ColumnLoader loader;
  float sum[sums] = {};
  if (work.from_c) place.load<sums>(sum);
  float coarse[part_sums] = {};
  Words pairs, b;
  ring.await();
  loader.load(pairs, ring.stage());
  int stages_left = work.stages;
#pragma unroll 1
  do {
    loader.shuffle(pairs, b);
    const std::uint64_t a = wgmma::describe(ring.stage() + b_bytes);
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      wgmma::begin();
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        wgmma::multiply_words<Precision::fp8>(
            coarse, b[step], a + (part * part_m * row_bytes + step * wgmma::step_bytes) / 16,
            step > 0);
      }
      wgmma::close_group();
      if (part == 0 && stages_left != work.stages) ring.release_previous();
      if (part == parts - 1) {
        ring.advance();
        if (--stages_left > 0) {
          ring.await();
          loader.load(pairs, ring.stage());
        }
      }
      wgmma::finish(coarse);
#pragma unroll
      for (int i = 0; i < part_sums; ++i) sum[part * part_sums + i] += coarse[i];
      wgmma::pin(reinterpret_cast<float(&)[part_sums]>(sum[part * part_sums]));
    }
  } while (stages_left > 0);
  ring.release_previous();
  place.store<sums>(sum);
}

template <int tile_m, int blocks>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_fp8_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                      const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_m, blocks>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        const int row = tile.x % blocks * (tile_m / blocks);
        ptx::load_box<blocks>(to + b_bytes + row * row_bytes, a, tile.y * tile_m + row,
                              stage * tile_k, barrier);
        ptx::load_box(to, b, stage * tile_k, tile.x * tile_n, barrier);
      },
      [&](auto& ring) {
        ring.hold_address();
        job.order.work_through(
            [&](const Stint& work) { multiply_tile<tile_m>(ring, job.c, work); });
      });
}

}  // namespace

KernelGrid launch_fp8_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    return launch_pipeline<Ring<shape.m, shape.blocks()>>(
        multiply_fp8_sm90<shape.m, shape.blocks()>, launch.stream, order,
        tensor_map(operand(launch.a), shape.m / shape.blocks(), tile_k, true),
        tensor_map(operand(launch.b), tile_k, tile_n, true), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
