// FP32 on Hopper's FMA units, fed by TMA so that the warps issue little but FMAs.
//
//   block    persistent; takes 128×256 tiles of C, and k in stages 32 deep
//   stage    A as 128 swizzled rows of 128 bytes, B as 32 plain rows of 256 entries
//   warp     64×64 of the tile, its lanes 8 down and 4 across
//   thread   8 rows, 8 apart, by 4 quads of columns, 16 apart
//
// A thread loads four of k at once from each of its rows of A, and one row of B for each of them,
// both one turn ahead of their use.

#include "cuda/kernels/launch.hpp"
#include "cuda/kernels/sm90_pipeline.cuh"
#include "cuda/kernels/tensor_map.hpp"
#include "cuda/kernels/tile_order.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_m = 128, tile_n = 256, tile_k = 32;
constexpr int thread_rows = 8, thread_quads = 4;
constexpr int band = 16;
constexpr int row_bytes = 128;
constexpr int a_bytes = tile_m * row_bytes;
/// Of k per trip through the inner loop. Longer code falls out of the instruction cache.
constexpr int unroll = 8;
using Ring = StageRing<4, a_bytes + tile_k * tile_n * sizeof(float)>;

static_assert(tile_k * sizeof(float) == row_bytes, "a row of A is one swizzle wide");
static_assert(tile_m / 64 * (tile_n / 64) == consumer_warps);

struct alignas(16) Quad {
  float at[4];
};

class Consumer {
 public:
  __device__ explicit Consumer(Ring& ring) : ring_(ring) {
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    row_ = warp / 4 * 64 + lane % 2 + lane / 8 * 2;
    column_ = warp % 4 * 64 + lane / 2 % 4 * 4;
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
          load_b(b[(p + 1) % 2], next);
          add_outer_product(a[p / 4 % 2], p % 4, b[p % 2]);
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
      a[i] = load_shared<Quad>(ring_.stage() + offset + i * 8 * row_bytes);
    }
  }

  __device__ void load_b(Quad (&b)[thread_quads], int p) const {
#pragma unroll
    for (int j = 0; j < thread_quads; ++j) {
      b[j] = load_shared<Quad>(ring_.stage() + a_bytes + (p * tile_n + column_ + j * 16) * 4);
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
        sum_[i][j] = fmaf(a[i].at[p], b[j / 4].at[j % 4], sum_[i][j]);
      }
    }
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

  Ring& ring_;
  int row_;
  int column_;
  float sum_[thread_rows][4 * thread_quads];
};

__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_fp32_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       View c, TileOrder order, int stages, bool accumulate) {
  run_pipeline<Ring, Consumer>(c, order, stages, accumulate,
                               [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
                                 ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
                                 ptx::load_box(to + a_bytes, b, stage * tile_k, tile.x * tile_n,
                                               barrier);
                               });
}

}  // namespace

Grid launch_fp32_sm90(const Launch& launch) {
  return launch_pipeline<Ring>(multiply_fp32_sm90, launch,
                               tensor_map(launch.a, tile_m, tile_k, true),
                               tensor_map(launch.b, tile_k, tile_n, false),
                               tile_order(launch, tile_m, tile_n, band), tile_k);
}

}  // namespace rowgemm::cuda
