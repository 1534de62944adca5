// tf32 on Hopper's tensor cores, added up in fp32.
//
//   block      persistent; takes tiles of C up to 256 high and 128 wide, and k in stages 32 deep
//   cluster    two of the tallest tiles side by side, which share their A
//   stage      A as rows of 128 bytes, B as four boxes of 32×32, all swizzled
//   warpgroup  64 columns of the tile
//
// In tf32 the instruction reads shared memory only along k, and B's rows run across k. So it
// computes the transpose, Bᵀ·Aᵀ, with Bᵀ in registers: each thread fetches two adjacent columns,
// chosen to avoid bank conflicts, and no transposed copy of B is needed.

#include "cuda/kernels/sm90/tensor_map.hpp"
#include "cuda/kernels/sm90/transposed.cuh"
#include "cuda/kernels/sm90/wgmma_tiles.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_n = 128, tile_k = 32, box_n = 32;
constexpr std::array<TileShape, 5> shapes{{{256, tile_n, 100, 1, 2},
                                           {192, tile_n, 96, 1, 2},
                                           {128, tile_n, 85, 1, 2},
                                           {128, tile_n, 78},
                                           {64, tile_n, 55}}};
constexpr Tuning tuning{
    .stage_depth = tile_k, .band_rows = 2048, .hand_over_depth = 384, .idle_loss = 0.7};
constexpr int box_bytes = tile_k * row_bytes, b_bytes = tile_n / box_n * box_bytes;

template <int tile_m, int blocks>
using Ring = StageRing<b_bytes + tile_m * row_bytes, blocks>;

template <int tile_m>
struct Consumer {
  using Sum = float;
  static constexpr int sums = tile_m / 2;

  const Job& job;

  /// The first of this thread's two columns of the tile.
  __device__ static int column() {
    const int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4;
    return warp / 2 * box_n + group / 2 % 2 * 16 + warp % 2 * 8 + group / 4 * 4 + group % 2 * 2;
  }

  __device__ bool has_work(int2 tile) const {
    return tile.x * tile_n + warp_number() / 4 * 64 < job.c.columns;
  }

  __device__ TransposedSums place(int2 tile, int first_sum) const {
    return {job.c, tile.y * tile_m + 2 * first_sum, tile.x * tile_n + column()};
  }

  __device__ void load(int2 tile, float (&sum)[sums]) const {
    place(tile, 0).template load<sums>(sum);
  }

  /// In two halves, so that one's part of B is fetched while the other is multiplied.
  template <class Done>
  __device__ void multiply(std::uint32_t stage, float (&sum)[sums], bool keep, Done done) const {
    const std::uint64_t a = wgmma::describe(stage + b_bytes);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      std::uint32_t b[2][4];
#pragma unroll
      for (int quarter = 0; quarter < 4; ++quarter) {
        const auto pair = in_shared<uint2>(stage + (b_offset ^ (quarter % 2 * 64)) +
                                           (16 * half + 4 * quarter) * row_bytes);
        b[quarter / 2][quarter % 2 * 2] = pair.x;
        b[quarter / 2][quarter % 2 * 2 + 1] = pair.y;
      }
      wgmma::begin();
#pragma unroll
      for (int step = 2 * half; step < 2 * half + 2; ++step) {
        wgmma::multiply_words<Precision::tf32>(sum, b[step % 2], a + step * wgmma::step_bytes / 16,
                                               keep || step > 0);
      }
      wgmma::commit();
      if (half == 0) done();
    }
  }

  __device__ void store(int2 tile, int part, const float* values) const {
    place(tile, part * part_sums).template store<part_sums>(values);
  }

  /// Of this thread's columns at depth t.
  int b_offset = column() / box_n * box_bytes + threadIdx.x % 4 * row_bytes +
                 ((column() % box_n * 4) ^ (threadIdx.x % 4 * 16));
};

template <int tile_m, int blocks>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_tf32_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_m, blocks>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        const int row = tile.x % blocks * (tile_m / blocks);
        ptx::load_box<blocks>(to + b_bytes + row * row_bytes, a, tile.y * tile_m + row,
                              stage * tile_k, barrier);
#pragma unroll
        for (int box = 0; box < tile_n / box_n; ++box) {
          ptx::load_box(to + box * box_bytes, b, stage * tile_k, tile.x * tile_n + box * box_n,
                        barrier);
        }
      },
      [&](auto& ring) { multiply_tiles(ring, job.order, Consumer<tile_m>{job}); });
}

}  // namespace

KernelGrid launch_tf32_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    return launch_pipeline<Ring<shape.m, shape.blocks()>>(
        multiply_tf32_sm90<shape.m, shape.blocks()>, launch.stream, order,
        tensor_map(operand(launch.a), shape.m / shape.blocks(), tile_k, true),
        tensor_map(operand(launch.b), tile_k, box_n, true), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
