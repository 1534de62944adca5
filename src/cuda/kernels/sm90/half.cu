// bf16 and fp16 on Hopper's tensor cores, added up in fp32.
//
//   block      persistent; takes tiles of C 128 high and up to 256 wide, and k in stages 64 deep
//   cluster    two tiles, one above the other, which share their B
//   stage      A as 128 rows of 128 bytes, B as boxes of 64×64, all swizzled
//   warpgroup  64 rows of the tile, both operands straight from shared memory
//   warp       stores its 16 rows through two boxes of 16×32 of its own

#include "cuda/kernels/sm90/tensor_map.hpp"
#include "cuda/kernels/sm90/wgmma_tiles.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_m = 128, tile_k = 64, box_n = 64;
/// Other widths would start B's boxes in the middle of cache lines, which costs a tenth of the
/// rate.
constexpr std::array<TileShape, 4> shapes{
    {{tile_m, 256, 100, 2}, {tile_m, 192, 97, 2}, {tile_m, 128, 80}, {tile_m, 64, 53}}};
constexpr Tuning tuning{
    .stage_depth = tile_k, .band_rows = 2048, .hand_over_depth = 768, .idle_loss = 0.7};
constexpr int a_bytes = tile_m * row_bytes, box_bytes = tile_k * row_bytes;
constexpr int c_box_rows = 16, c_box_columns = 32, c_box_bytes = c_box_rows * row_bytes;

/// Of each load of B. Two blocks can share an odd number of boxes only in halves.
constexpr int load_depth(int tile_n, int blocks) {
  return tile_n / box_n % blocks == 0 ? tile_k : tile_k / 2;
}

template <int tile_n, int blocks>
using Ring =
    StageRing<a_bytes + tile_n / box_n * box_bytes, blocks, consumer_warps * 2 * c_box_bytes>;

template <Precision precision, int tile_n>
struct Consumer {
  using Sum = float;
  static constexpr int sums = tile_n / 2;

  const Job& job;
  const CUtensorMap& c_map;
  std::uint32_t spare;

  __device__ bool has_work(int2 tile) const {
    return tile.y * tile_m + warp_number() / 4 * 64 < job.c.rows && tile.x * tile_n < job.c.columns;
  }

  __device__ void load(int2 tile, float (&sum)[sums]) const {
    const View c = job.c;
    const int row = tile.y * tile_m + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    const int column = tile.x * tile_n + threadIdx.x % 4 * 2;
    const float* corner = reinterpret_cast<float*>(c.data) + row * c.stride + column;
    const int rows_left = c.rows - row, columns_left = c.columns - column;
#pragma unroll
    for (int i = 0; i < sums; i += 2) {
      const int down = i % 4 * 4, across = i / 4 * 8;
      const auto* pair = reinterpret_cast<const float2*>(corner + down * c.stride + across);
      const float2 found = down < rows_left && across < columns_left ? __ldcs(pair) : float2{};
      sum[i] = found.x;
      sum[i + 1] = found.y;
    }
  }

  template <class Done>
  __device__ void multiply(std::uint32_t stage, float (&sum)[sums], bool keep, Done done) const {
    const std::uint64_t a = wgmma::describe(stage + a_offset);
    const std::uint64_t b = wgmma::describe(stage + a_bytes, box_bytes);
    wgmma::begin();
#pragma unroll
    for (int step = 0; step < tile_k / 16; ++step) {
      wgmma::multiply_half<precision>(sum, a + step * wgmma::step_bytes / 16, b + step * row_bytes,
                                      keep || step > 0);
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
    const int row = tile.y * tile_m + warp_number() * c_box_rows;
    const int column = tile.x * tile_n + part * 2 * c_box_columns;
    if (lane == 0) {
      ptx::store_box(c_map, row, column, boxes);
      ptx::store_box(c_map, row, column + c_box_columns, boxes + c_box_bytes);
    }
  }

  int a_offset = warp_number() / 4 * 64 * row_bytes;
};

template <Precision precision, int tile_n, int blocks>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_half_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ CUtensorMap c, const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_n, blocks>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
        // Each block makes every other load of B for both, unless their columns differ.
        constexpr int depth = load_depth(tile_n, blocks), halves = tile_k / depth;
        const auto load_b = [&]<int sharers>(int first) {
#pragma unroll
          for (int each = 0; each < tile_n / box_n * halves; each += sharers) {
            const int load = first + each;
            ptx::load_box<sharers>(to + a_bytes + load * depth * row_bytes, b,
                                   stage * tile_k + load % halves * depth,
                                   tile.x * tile_n + load / halves * box_n, barrier);
          }
        };
        if (blocks == 1 || tile.y == job.order.lone_row) return load_b.template operator()<1>(0);
        load_b.template operator()<blocks>(tile.y & 1);
      },
      [&](auto& ring) {
        multiply_tiles(ring, job.order, Consumer<precision, tile_n>{job, c, ring.spare()});
        ptx::await_stored_boxes();
      });
}

}  // namespace

KernelGrid launch_half_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    return launch_pipeline<Ring<shape.n, shape.blocks()>>(
        launch.c.precision == Precision::bf16
            ? multiply_half_sm90<Precision::bf16, shape.n, shape.blocks()>
            : multiply_half_sm90<Precision::fp16, shape.n, shape.blocks()>,
        launch.stream, order, tensor_map(operand(launch.a), tile_m, tile_k, true),
        tensor_map(operand(launch.b), load_depth(shape.n, shape.blocks()), box_n, true),
        tensor_map(entries(launch.c), c_box_rows, c_box_columns, true), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
