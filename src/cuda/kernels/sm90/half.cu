// bf16 and fp16 on Hopper's tensor cores, added up in fp32.
//
//   block      persistent; takes tiles of C up to 256×192 or 128×320, and k in stages 64 deep
//   cluster    two tiles, one above the other, which share their B
//   stage      A as rows of 128 bytes, B as boxes of 64×64, all swizzled
//   warpgroup  half of the rows, in slabs of 64; both operands straight from shared memory
//   warp       stores its 16 rows of a slab through two boxes of 16×32 of its own
//
// The card's power cap sets the rate. The largest tiles move the fewest bytes, so they are the
// fastest in deep products, although they leave few registers in which sums can wait to be stored.

#include "cuda/kernels/sm90/tensor_map.hpp"
#include "cuda/kernels/sm90/wgmma_tiles.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_k = 64, box_n = 64, slab_rows = 64;
/// Other widths would start B's boxes in the middle of cache lines, which costs a tenth of the
/// rate.
constexpr std::array<TileShape, 6> shapes{
    {{128, 256, 100, 2},
     {.m = 256, .n = 192, .percent = 103, .down = 2, .store_depth = 100},
     {.m = 128, .n = 320, .percent = 102, .down = 2, .store_depth = 80},
     {128, 192, 97, 2},
     {128, 128, 80},
     {128, 64, 53}}};
constexpr Tuning tuning{
    .stage_depth = tile_k, .band_rows = 2048, .hand_over_depth = 768, .idle_loss = 0.7};
constexpr int box_bytes = tile_k * row_bytes;
constexpr int c_box_rows = 16, c_box_columns = 32, c_box_bytes = c_box_rows * row_bytes;

/// Of each load of B. Two blocks can share an odd number of boxes only in halves.
constexpr int load_depth(int tile_n, int blocks) {
  return tile_n / box_n % blocks == 0 ? tile_k : tile_k / 2;
}

template <int tile_m, int tile_n, int blocks>
using Ring = StageRing<tile_m * row_bytes + tile_n / box_n * box_bytes, blocks,
                       consumer_warps * 2 * c_box_bytes>;

template <Precision precision, int tile_m, int tile_n>
struct Consumer {
  using Sum = float;
  static constexpr int slabs = tile_m / 2 / slab_rows;
  static constexpr int slab_sums = tile_n / 2;
  static constexpr int sums = slabs * slab_sums;

  const Job& job;
  const CUtensorMap& c_map;
  std::uint32_t spare;

  /// The first of this warp's rows in C.
  __device__ static int first_row(int2 tile, int slab) {
    const int warp = warp_number();
    return tile.y * tile_m + (warp / 4 * slabs + slab) * slab_rows + warp % 4 * c_box_rows;
  }

  __device__ bool has_work(int2 tile) const {
    return tile.y * tile_m + warp_number() / 4 * tile_m / 2 < job.c.rows &&
           tile.x * tile_n < job.c.columns;
  }

  __device__ void load(int2 tile, float (&sum)[sums]) const {
    const View c = job.c;
    const int row = first_row(tile, 0) + threadIdx.x % 32 / 4;
    const int column = tile.x * tile_n + threadIdx.x % 4 * 2;
    const float* corner = reinterpret_cast<float*>(c.data) + row * c.stride + column;
    const int rows_left = c.rows - row, columns_left = c.columns - column;
#pragma unroll
    for (int i = 0; i < sums; i += 2) {
      const int down = i / slab_sums * slab_rows + i % 4 * 4, across = i % slab_sums / 4 * 8;
      const auto* pair = reinterpret_cast<const float2*>(corner + down * c.stride + across);
      const float2 found = down < rows_left && across < columns_left ? __ldcs(pair) : float2{};
      sum[i] = found.x;
      sum[i + 1] = found.y;
    }
  }

  template <class Done>
  __device__ void multiply(std::uint32_t stage, float (&sum)[sums], bool keep, Done done) const {
    // One instruction has at most 128 sums. Where there are more, the first takes three boxes of B
    // and a second the rest, beside them or below them.
    constexpr int first = sums <= 128 ? sums : 96;
    constexpr int a_skip = first / slab_sums * slab_rows * row_bytes / 16;
    constexpr int b_skip = first % slab_sums * 2 / box_n * box_bytes / 16;
    const std::uint64_t a = wgmma::describe(stage + a_offset);
    const std::uint64_t b = wgmma::describe(stage + tile_m * row_bytes, box_bytes);
    wgmma::begin();
#pragma unroll
    for (int step = 0; step < tile_k / 16; ++step) {
      const std::uint64_t left = a + step * wgmma::step_bytes / 16, right = b + step * row_bytes;
      wgmma::multiply_half<precision, first>(sum, left, right, keep || step > 0);
      if constexpr (first < sums) {
        wgmma::multiply_half<precision, sums - first>(sum + first, left + a_skip, right + b_skip,
                                                      keep || step > 0);
      }
    }
    wgmma::commit();
    done();
  }

  __device__ void store(int2 tile, int part, const float* values) const {
    const int lane = threadIdx.x % 32, group = lane / 4;
    const std::uint32_t boxes = spare + warp_number() * 2 * c_box_bytes;
    const std::uint32_t own = boxes + group * row_bytes + ((lane % 4 * 8) ^ (group * 16));
    if (lane == 0) ptx::await_stored_boxes();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < part_sums; i += 2) {
      in_shared<float2>((own ^ (i / 4 % 4 * 32)) + i % 4 * 4 * row_bytes + i / 16 * c_box_bytes) = {
          values[i], values[i + 1]};
    }
    ptx::fence_async_proxy();
    __syncwarp();
    const int row = first_row(tile, part * part_sums / slab_sums);
    const int column = tile.x * tile_n + part * part_sums % slab_sums * 2;
    if (lane == 0) {
      ptx::store_box(c_map, row, column, boxes);
      ptx::store_box(c_map, row, column + c_box_columns, boxes + c_box_bytes);
    }
  }

  int a_offset = warp_number() / 4 * tile_m / 2 * row_bytes;
};

template <Precision precision, int tile_m, int tile_n, int blocks>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_half_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ CUtensorMap c, const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_m, tile_n, blocks>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
        // Each block makes every other load of B for both, unless their columns differ.
        constexpr int depth = load_depth(tile_n, blocks), halves = tile_k / depth;
        const auto load_b = [&]<int sharers>(int first) {
#pragma unroll
          for (int each = 0; each < tile_n / box_n * halves; each += sharers) {
            const int load = first + each;
            ptx::load_box<sharers>(to + (tile_m + load * depth) * row_bytes, b,
                                   stage * tile_k + load % halves * depth,
                                   tile.x * tile_n + load / halves * box_n, barrier);
          }
        };
        if (blocks == 1 || tile.y == job.order.lone_row) return load_b.template operator()<1>(0);
        load_b.template operator()<blocks>(tile.y & 1);
      },
      [&](auto& ring) {
        multiply_tiles(ring, job.order, Consumer<precision, tile_m, tile_n>{job, c, ring.spare()});
        ptx::await_stored_boxes();
      });
}

}  // namespace

KernelGrid launch_half_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    return launch_pipeline<Ring<shape.m, shape.n, shape.blocks()>>(
        launch.c.precision == Precision::bf16
            ? multiply_half_sm90<Precision::bf16, shape.m, shape.n, shape.blocks()>
            : multiply_half_sm90<Precision::fp16, shape.m, shape.n, shape.blocks()>,
        launch.stream, order, tensor_map(operand(launch.a), shape.m, tile_k, true),
        tensor_map(operand(launch.b), load_depth(shape.n, shape.blocks()), box_n, true),
        tensor_map(entries(launch.c), c_box_rows, c_box_columns, true), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
