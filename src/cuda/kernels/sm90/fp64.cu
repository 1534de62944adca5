// FP64 on Hopper's tensor cores. The instruction adds its products in order of k with one rounding
// each, so it computes the FMA chain exactly.
//
//   block   persistent; takes tiles of C up to 128×128, and k in stages 16 deep
//   stage   A as rows of 128 bytes, B as boxes of 16×16, all swizzled
//   warp    a quarter of the tile's rows and half of its columns, in instructions of 8 rows and 16
//   columns, 8 deep
//
// The instruction computes the transpose, Bᵀ·Aᵀ, because a 16-byte load of B then lands in
// adjacent operand registers. Lanes take rows and column pairs in a permuted order that avoids bank
// conflicts; k is never permuted. Each fragment is reloaded straight after its last use, across
// stage boundaries too, so the tensor pipe does not wait for shared memory.

#include "cuda/kernels/sm90/pipeline.cuh"
#include "cuda/kernels/sm90/tensor_map.hpp"

namespace rowgemm::cuda {
namespace {

constexpr int tile_k = 16;
constexpr std::array<TileShape, 5> shapes{
    {{128, 128}, {96, 128, 96}, {64, 128, 89}, {64, 64, 83}, {32, 64, 61}}};
constexpr Tuning tuning{
    .stage_depth = tile_k, .band_rows = 1536, .hand_over_depth = 64, .idle_loss = 0.9};
constexpr int box_bytes = tile_k * row_bytes;

template <int tile_m, int tile_n>
using Ring = StageRing<tile_m * row_bytes + tile_n / 16 * box_bytes>;

static_assert(tile_k * sizeof(double) == row_bytes, "a row of A is one swizzle wide");

__device__ inline void mma(double (&c)[4], const double2 (&b)[2], const double (&a)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(b[0].x), "d"(b[0].y), "d"(b[1].x), "d"(b[1].y), "d"(a[0]), "d"(a[1]));
}

template <int tile_m, int tile_n>
class Consumer {
  static constexpr int warp_m = tile_m / 4, warp_n = tile_n / 2;
  static constexpr int row_groups = warp_m / 8, column_groups = warp_n / 16;
  static constexpr int a_bytes = tile_m * row_bytes;
  static_assert(column_groups > 1, "A is reloaded after the first group has changed stages");

 public:
  __device__ explicit Consumer(Ring<tile_m, tile_n>& ring) : ring_(ring) {
    const int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    const int warp_row = warp / (tile_n / warp_n) * warp_m;
    const int warp_column = warp % (tile_n / warp_n) * warp_n;
    const int a_row = 2 * (group % 4) + group / 4;
    const int b_pair = group / 2 + 4 * (group % 2);
    c_row_ = warp_row + 4 * (member % 2) + member / 2;
    c_column_ = warp_column + 2 * b_pair;
#pragma unroll
    for (int q = 0; q < 4; ++q) {
      const int p = member + 4 * q;
      a_offset_[q] = kept((warp_row + a_row) * row_bytes + ((p / 2) ^ a_row) * 16 + p % 2 * 8);
      if (q < 2) {
        b_offset_[q] =
            kept(a_bytes + warp_column / 16 * box_bytes + p * row_bytes + (b_pair ^ p) * 16);
      }
    }
  }

  __device__ void multiply_tile(View c, int2 tile, int stages, bool accumulate) {
    for_each_pair(c, tile, [&](double2* pair, bool inside, double& left, double& right) {
      const double2 start = accumulate && inside ? __ldcs(pair) : double2{0, 0};
      left = detached(start.x);
      right = detached(start.y);
    });

    ring_.await();
#pragma unroll
    for (int j = 0; j < column_groups; ++j) load_b(j, 0);
#pragma unroll
    for (int i = 0; i < row_groups; ++i) load_a(i, 0);
    for (int stage = 0; stage < stages; ++stage) {
      multiply_half<0>(false);
      multiply_half<1>(stage + 1 < stages);
    }
    ring_.next(false);

    for_each_pair(c, tile, [&](double2* pair, bool inside, double& left, double& right) {
      if (inside) __stcs(pair, double2{detached(left), detached(right)});
    });
  }

 private:
  __device__ void load_a(int i, int half) {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      a_[i][q] = in_shared<double>(ring_.stage() + a_offset_[2 * half + q] + i * 8 * row_bytes);
    }
  }

  __device__ void load_b(int j, int half) {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      b_[j][q] =
          in_shared<double2>(ring_.stage() + b_offset_[q] + half * 8 * row_bytes + j * box_bytes);
    }
  }

  /// Multiplies the fragments in hand, and replaces them with the next eight of k. After a tile's
  /// last stage it loads from that stage again, in vain.
  template <int half>
  __device__ void multiply_half(bool more_stages) {
#pragma unroll
    for (int j = 0; j < column_groups; ++j) {
#pragma unroll
      for (int i = 0; i < row_groups; ++i) {
        mma(sum_[i][j], b_[j], a_[i]);
        if (j == column_groups - 1) load_a(i, 1 - half);
      }
      if (half == 1 && j == 0 && more_stages) ring_.next(true);
      load_b(j, 1 - half);
    }
  }

  /// Visits this thread's entries of C, two adjacent columns at a time.
  template <class Visit>
  __device__ void for_each_pair(View c, int2 tile, Visit visit) {
    const Index row = Index{tile.y} * tile_m + c_row_, column = Index{tile.x} * tile_n + c_column_;
    double* corner = reinterpret_cast<double*>(c.data) + row * c.stride + column;
    const int rows_left = c.rows - row, columns_left = c.columns - column;
#pragma unroll
    for (int i = 0; i < row_groups; ++i) {
#pragma unroll
      for (int e = 0; e < 2; ++e) {
#pragma unroll
        for (int j = 0; j < column_groups; ++j) {
          const int down = 8 * i + 2 * e, across = 16 * j;
          visit(reinterpret_cast<double2*>(corner + down * c.stride + across),
                down < rows_left && across < columns_left, sum_[i][j][e], sum_[i][j][e + 2]);
        }
      }
    }
  }

  Ring<tile_m, tile_n>& ring_;
  int a_offset_[4];  // bytes into a stage, for each quarter of its depth
  int b_offset_[2];
  int c_row_;
  int c_column_;
  double a_[row_groups][2];
  double2 b_[column_groups][2];
  double sum_[row_groups][column_groups][4];
};

template <int tile_m, int tile_n>
__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_fp64_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ Job job) {
  run_pipeline<Ring<tile_m, tile_n>>(
      job.order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
        for (int box = 0; box < tile_n / 16; ++box) {
          ptx::load_box(to + tile_m * row_bytes + box * box_bytes, b, stage * tile_k,
                        tile.x * tile_n + box * 16, barrier);
        }
      },
      [&](auto& ring) {
        Consumer<tile_m, tile_n> consumer(ring);
        job.order.work_through([&](const Stint& work) {
          consumer.multiply_tile(job.c, work.tile, work.stages, work.from_c);
        });
      });
}

}  // namespace

KernelGrid launch_fp64_sm90(const Launch& launch) {
  return with_best_order(shapes, tuning, launch, [&](auto index, const TileOrder& order) {
    constexpr TileShape shape = shapes[decltype(index)::value];
    return launch_pipeline<Ring<shape.m, shape.n>>(
        multiply_fp64_sm90<shape.m, shape.n>, launch.stream, order,
        tensor_map(operand(launch.a), shape.m, tile_k, true),
        tensor_map(operand(launch.b), tile_k, 16, true), Job{launch.c, order});
  });
}

}  // namespace rowgemm::cuda
