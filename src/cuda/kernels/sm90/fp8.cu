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
///
/// `ldmatrix` transposes pairs of bytes. It gives lane 4g + t two rows of columns 2g and 2g + 1
/// from each 8×16 matrix, and two such words are then shuffled into one for each column. Lanes with
/// t of 2 or 3 get their rows in the other order, which avoids bank conflicts.
class ColumnLoader {
 public:
  __device__ ColumnLoader() {
    const int lane = threadIdx.x % 32, t = lane % 8 / 2;
    const int row = lane / 16 * 16 + 4 * t + ((lane / 8 + t / 2) % 2) * 2 + lane % 2;
    offset_ = kept(row * row_bytes + ((threadIdx.x / 32) ^ (row % 8)) * 16);
    left_bytes_ = kept(lane % 4 < 2 ? 0x6420 : 0x2064);
  }

  __device__ void load(Words& pairs, std::uint32_t stage) const {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(pairs[step][0]), "=r"(pairs[step][1]), "=r"(pairs[step][2]),
                     "=r"(pairs[step][3])
                   : "r"(stage + offset_ + step * wgmma::step_bytes * row_bytes)
                   : "memory");
    }
  }

  __device__ void shuffle(const Words& pairs, Words& b) const {
#pragma unroll
    for (int word = 0; word < 4 * steps; ++word) {
      const std::uint32_t* two = &pairs[word / 4][word % 4 / 2 * 2];
      asm volatile("prmt.b32 %0, %1, %2, %3;"
                   : "=r"(b[word / 4][word % 4])
                   : "r"(two[0]), "r"(two[1]), "r"(left_bytes_ + word % 2 * 0x1111));
    }
  }

 private:
  int offset_;
  std::uint32_t left_bytes_;
};

/// Parts take turns with two sets of coarse sums, so one is added while the other is computed.
template <int tile_m, class Ring>
__device__ inline void multiply_tile(Ring& ring, View c, const Stint& work) {
  constexpr int part_m = std::min(64, tile_m / 2), parts = tile_m / part_m;
  constexpr int sums = tile_m / 2, part_sums = part_m / 2;
  if (work.tile.x * tile_n + warp_number() / 4 * 64 >= c.columns) return ring.skip(work.stages);
  const int column = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 * 2;
  const TransposedSums place{c, work.tile.y * tile_m, work.tile.x * tile_n + column};
  const ColumnLoader loader;
  float sum[sums] = {};
  if (work.from_c) place.load<sums>(sum);
  float coarse[2][part_sums] = {};
  const auto add = [&](int part) {
    wgmma::pin(coarse[part % 2]);
#pragma unroll
    for (int i = 0; i < part_sums; ++i) sum[part * part_sums + i] += coarse[part % 2][i];
    wgmma::pin(reinterpret_cast<float(&)[part_sums]>(sum[part * part_sums]));
  };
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
            coarse[part % 2], b[step],
            a + (part * part_m * row_bytes + step * wgmma::step_bytes) / 16, step > 0);
      }
      wgmma::commit();
      add((part + parts - 1) % parts);
    }
    ring.advance();
    if (--stages_left > 0) {
      ring.await();
      loader.load(pairs, ring.stage());
    }
    wgmma::finish(coarse[1]);
    ring.release_previous();
  } while (stages_left > 0);
  add(parts - 1);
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
