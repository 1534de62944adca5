// FP32 on Hopper's FMA units, fed by TMA so that the warps issue little but FMAs.
//
//   block    persistent; takes tiles of C up to 128×256, and k in stages 32 deep
//   stage    A as swizzled rows of 128 bytes, B as 32 plain rows
//   warp     half of the tile's rows and a quarter of its columns, its lanes 8 down and 4 across
//   thread   up to 8 rows, 8 apart, by up to 4 quads of columns, 16 apart
//
// A thread loads four of k at once from each of its rows of A, and one row of B for each of them,
// both one turn ahead of their use. In a complex product B's odd rows follow from its even ones,
// and the largest tile does not load them.

#include <bit>

#include "cuda/kernels/sm90/pipeline.cuh"
#include "cuda/kernels/sm90/tensor_map.hpp"

namespace rowgemm::cuda {
namespace {

constexpr int tile_k = 32;
constexpr std::array<TileShape, 6> shapes{
    {{128, 256}, {96, 256, 94}, {128, 128, 93}, {64, 128, 89}, {128, 64, 86}, {32, 64, 57}}};
constexpr Tuning tuning{.stage_depth = tile_k, .band_rows = 2048, .hand_over_depth = 32};

template <int tile_m, int tile_n>
using Ring = StageRing<(tile_m + tile_n) * row_bytes>;

static_assert(tile_k * sizeof(float) == row_bytes, "a row of A is one swizzle wide");

struct alignas(16) Quad {
  float at[4];
};

template <int tile_m, int tile_n, bool expanded_b>
class Consumer {
  static constexpr int thread_rows = tile_m / 16, thread_quads = tile_n / 64;
  static constexpr int a_bytes = tile_m * row_bytes;
  static constexpr int b_steps = expanded_b ? 2 : 1;  ///< of k, that one row of B serves
  /// Of k per trip through the inner loop. Longer code falls out of the instruction cache.
  static constexpr int unroll =
      std::min<int>(tile_k, std::bit_floor(8U * 128 * 256 / (tile_m * tile_n)));

 public:
  __device__ explicit Consumer(Ring<tile_m, tile_n>& ring) : ring_(ring) {
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    row_ = warp / 4 * (tile_m / 2) + lane % 2 + lane / 8 * 2;
    column_ = warp % 4 * (tile_n / 4) + lane / 2 % 4 * 4;
  }

  __device__ void multiply_tile(View c, int2 tile, int stages, bool accumulate) {
    for_each_quad(c, tile, [&](Quad* quad, bool inside, float* sum) {
      const Quad start = accumulate && inside ? *quad : Quad{};
#pragma unroll
      for (int e = 0; e < 4; ++e) sum[e] = detached(start.at[e]);
    });

    Quad a[2][thread_rows];
    Quad b[2][thread_quads];
    ring_.await();
    load_a(a[0], 0);
    load_b(b[0], 0);
    for (int stage = 0; stage < stages; ++stage) {
#pragma unroll 1
      for (int first = 0; first < tile_k; first += unroll) {
#pragma unroll
        for (int p = 0; p < unroll; ++p) {
          int next = first + p + 1;
          if (p == unroll - 1 && next == tile_k) {
            // After a tile's last stage, this loads from that stage again, in vain.
            if (stage + 1 < stages) ring_.next(true);
            next = 0;
          }
          if ((p + 1) % 4 == 0) load_a(a[(p + 1) / 4 % 2], next);
          if ((p + 1) % b_steps == 0) load_b(b[(p + 1) / b_steps % 2], next);
          add_outer_product(a[p / 4 % 2], p % 4, b[p / b_steps % 2]);
        }
      }
    }
    ring_.next(false);

    for_each_quad(c, tile, [&](Quad* quad, bool inside, float* sum) {
      if (inside) *quad = {detached(sum[0]), detached(sum[1]), detached(sum[2]), detached(sum[3])};
    });
  }

 private:
  __device__ void load_a(Quad (&a)[thread_rows], int p) const {
    const int offset = (row_ * row_bytes + row_ % 8 * 16) ^ (p * 4);
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
      a[i] = in_shared<Quad>(ring_.stage() + offset + i * 8 * row_bytes);
    }
  }

  __device__ void load_b(Quad (&b)[thread_quads], int p) const {
#pragma unroll
    for (int j = 0; j < thread_quads; ++j) {
      b[j] = in_shared<Quad>(ring_.stage() + a_bytes + (p * tile_n + column_ + j * 16) * 4);
    }
  }

  /// Odd rows run backwards, so that each FMA shares an operand with the one before it.
  __device__ void add_outer_product(const Quad (&a)[thread_rows], int p,
                                    const Quad (&b)[thread_quads]) {
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
#pragma unroll
      for (int turn = 0; turn < 4 * thread_quads; ++turn) {
        const int j = i % 2 == 0 ? turn : 4 * thread_quads - 1 - turn;
        // The row below [x, y] is [-y, x].
        const bool below = p % b_steps == 1;
        const float entry = b[j / 4].at[j % 4 ^ (below ? 1 : 0)];
        sum_[i][j] = fmaf(a[i].at[p], below && j % 2 == 0 ? -entry : entry, sum_[i][j]);
      }
    }
    // Left to itself the assembler mixes the steps of k, and a third of the FMAs then read two
    // operands from one register bank.
    ptx::keep_order();
  }

  /// Visits this thread's entries of C, four adjacent columns at a time.
  template <class Visit>
  __device__ void for_each_quad(View c, int2 tile, Visit visit) {
    const Index row = Index{tile.y} * tile_m + row_, column = Index{tile.x} * tile_n + column_;
    float* corner = reinterpret_cast<float*>(c.data) + row * c.stride + column;
    const int rows_left = c.rows - row, columns_left = c.columns - column;
#pragma unroll
    for (int i = 0; i < thread_rows; ++i) {
#pragma unroll
      for (int j = 0; j < thread_quads; ++j) {
        visit(reinterpret_cast<Quad*>(corner + 8 * i * c.stride + 16 * j),
              8 * i < rows_left && 16 * j < columns_left, &sum_[i][4 * j]);
      }
    }
  }

  Ring<tile_m, tile_n>& ring_;
  int row_;
  int column_;
  float sum_[thread_rows][4 * thread_quads];
};

template <int tile_m, int tile_n, bool expanded_b>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_fp32_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_m, tile_n>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
        ptx::load_box(to + tile_m * row_bytes, b, stage * tile_k, tile.x * tile_n, barrier);
      },
      [&](auto& ring) {
        Consumer<tile_m, tile_n, expanded_b> consumer(ring);
        job.order.work_through([&](const Stint& work) {
          consumer.multiply_tile(job.c, work.tile, work.stages, work.from_c);
        });
      });
}

}  // namespace

KernelGrid launch_fp32_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    const auto kernel = launch.expanded_b
                            ? multiply_fp32_sm90<shape.m, shape.n, decltype(index)::value == 0>
                            : multiply_fp32_sm90<shape.m, shape.n, false>;
    return launch_pipeline<Ring<shape.m, shape.n>>(
        kernel, launch.stream, order, tensor_map(operand(launch.a), shape.m, tile_k, true),
        tensor_map(operand(launch.b), tile_k, shape.n, false), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
