// The products of residues on Hopper's tensor cores, all moduli in one launch, each sum reduced to
// a byte before it leaves its thread.
//
//   block      persistent; takes 128×256 tiles of the stacked planes of C, and k in stages 128 deep
//   cluster    two tiles, one above the other, which share their B
//   stage      A and Bᵀ as swizzled rows of 128 bytes
//   warpgroup  64 rows of the tile, both operands straight from shared memory

#include "cuda/kernels/emulation/launch.hpp"
#include "cuda/kernels/sm90/tensor_map.hpp"
#include "cuda/kernels/sm90/wgmma_tiles.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int tile_m = 128, tile_n = 256, tile_k = 128, blocks = 2;
constexpr int band = 8;
constexpr int a_bytes = tile_m * row_bytes;
using Ring = StageRing<a_bytes + tile_n * row_bytes, blocks>;

struct Planes {
  std::byte* c;
  int tile_rows;  ///< of one plane
  int columns;
  emulation::Reducers reducers;
};

struct Consumer {
  using Sum = int;
  static constexpr int sums = tile_n / 2;

  const Planes& planes;

  __device__ bool has_work(int2) const { return true; }
  __device__ void load(int2, int (&)[sums]) const {}

  template <class Done>
  __device__ void multiply(std::uint32_t stage, int (&sum)[sums], bool keep, Done done) const {
    const std::uint64_t a = wgmma::describe(stage + a_offset);
    const std::uint64_t b = wgmma::describe(stage + a_bytes);
    wgmma::begin();
#pragma unroll
    for (int byte = 0; byte < tile_k; byte += wgmma::step_bytes) {
      wgmma::multiply_int8(sum, a + byte / 16, b + byte / 16, keep || byte > 0);
    }
    wgmma::commit();
    done();
  }

  __device__ void store(int2 tile, int part, const int* values) const {
    const emulation::Reducer reduce = planes.reducers[tile.y / planes.tile_rows];
    const Index row = Index{tile.y} * tile_m + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    const int place = tile.x * tile_n + part * 64 + threadIdx.x % 4 * 16;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      std::uint32_t words[4] = {};
#pragma unroll
      for (int byte = 0; byte < 16; ++byte) {
        words[byte / 4] += reduce(values[byte / 2 * 4 + 2 * half + byte % 2]) << byte % 4 * 8;
      }
      __stcs(reinterpret_cast<uint4*>(planes.c + (row + 8 * half) * planes.columns + place),
             uint4{words[0], words[1], words[2], words[3]});
    }
  }

  int a_offset = warp_number() / 4 * 64 * row_bytes;
};

__global__ void __launch_bounds__(pipeline_threads, 1)
    multiply_int8_sm90(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                       const __grid_constant__ Planes planes,
                       const __grid_constant__ TileOrder order) {
  run_pipeline<Ring>(
      order,
      [&](std::uint32_t to, int2 tile, int stage, std::uint32_t barrier) {
        const int own = tile.y % blocks * (tile_n / blocks);
        const int b_row = tile.y / planes.tile_rows * planes.columns + tile.x * tile_n + own;
        ptx::load_box(to, a, tile.y * tile_m, stage * tile_k, barrier);
        ptx::load_box<blocks>(to + a_bytes + own * row_bytes, b, b_row, stage * tile_k, barrier);
      },
      [&](Ring& ring) { multiply_tiles(ring, order, Consumer{planes}); });
}

}  // namespace

KernelGrid launch_int8_sm90(const ResidueProduct& product, cudaStream_t stream, int multiprocessors,
                            unsigned* arrivals) {
  const auto [m, n, k] = product.shape;
  const int2 clusters = covering(m, n, tile_m * blocks, tile_n);
  const int tiles = clusters.x * clusters.y * product.planes;
  const Deal deal = Deal::in_waves(tiles, static_cast<int>(k / tile_k), multiprocessors / blocks);
  const TileOrder order{.clusters = {clusters.x, clusters.y * product.planes},
                        .cluster = {1, blocks},
                        .band = std::min(band, clusters.y),
                        .deal = deal,
                        .paced_waves = waves_to_pace(deal),
                        .arrivals = arrivals};
  const Planes planes{product.c, clusters.y * blocks, static_cast<int>(n),
                      emulation::make_reducers()};
  return launch_pipeline<Ring>(
      multiply_int8_sm90, stream, order,
      tensor_map({product.a, m * product.planes, k, k, 1}, tile_m, tile_k, true),
      tensor_map({product.b, n * product.planes, k, k, 1}, tile_n / blocks, tile_k, true), planes,
      order);
}

}  // namespace rowgemm::cuda
