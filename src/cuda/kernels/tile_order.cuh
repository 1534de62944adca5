#pragma once

#include <array>
#include <cuda/atomic>
#include <utility>

#include "cuda/kernels/deal.hpp"
#include "cuda/kernels/launch.hpp"

namespace rowgemm::cuda {

/// Hides how a value was computed, or the compiler computes it again in the inner loop.
__device__ inline int kept(int value) {
  return __shfl_sync(~0u, value, threadIdx.x % 32);
}

/// In stages, how far a block may be ahead of the others when it starts a wave.
constexpr int greatest_lead = 8;

/// How many of a deal's first waves `Pace` keeps in step. One wave has nothing to wait for.
constexpr int waves_to_pace(const Deal& deal) {
  const int waves = deal.whole / std::max(1, deal.workers);
  return waves > 1 && deal.stages > 2 * greatest_lead ? waves : 0;
}

/// What a block does to one tile before it turns to another.
struct Stint {
  int2 tile;  ///< its column in x and its row in y
  int first_stage;
  int stages;
  bool from_c;    ///< the sums start from C, not from zero
  bool hands_on;  ///< another block will continue them, so they must have reached C by the end
};

/// Numbers the tiles of C down bands a few clusters high. Blocks that run together then cover a
/// near square, and share most of their operands in L2. A cluster's tiles may lie outside C.
struct TileOrder {
  int2 clusters;  ///< across C in x, and down it in y
  int2 cluster;   ///< tiles likewise in a cluster, which has one or two
  int band;
  Deal deal;  ///< whose workers are clusters of blocks, and whose tiles are clusters of tiles
  int lone_row = -1;  ///< of tiles, if one is left over below the clusters
  bool accumulate = false;
  int* batons = nullptr;
  int turn = 0;  ///< the cluster that comes first
  int* owners = nullptr;
  int2 checked = {};       ///< checked tiles in C
  int2 checked_span = {};  ///< and in one of these tiles
  int paced_waves = 0;     ///< the first waves, in which `Pace` keeps the blocks in step
  unsigned* arrivals = nullptr;

  int blocks() const { return deal.workers * cluster.x * cluster.y; }

  /// This block's tile in a cluster of tiles.
  __device__ int2 locate(int index) const {
    const int member = blockIdx.x & paired();
    index += index < deal.tiles - turn ? turn : turn - deal.tiles;
    const int first_row = min(index / (band * clusters.x), max(clusters.y - 1, 0) / band) * band;
    const int height = min(band, clusters.y - first_row);
    int within = index - first_row * clusters.x;
    // In the last band, two lone tiles come between each two columns.
    if (lone_row >= 0 && first_row + height == clusters.y) {
      const int pair = within / (2 * height + 1), rest = within % (2 * height + 1);
      if (rest == height) return {2 * pair + member, lone_row};
      within -= rest > height ? pair + 1 : pair;
    }
    return {within / height * cluster.x + (member & (cluster.x - 1)),
            (first_row + within % height) * cluster.y + (member & (cluster.y - 1))};
  }

  /// Calls `visit(tile, piece)` for each of this block's pieces.
  template <class Visit>
  __device__ void for_each_piece(Visit visit) const {
#pragma unroll 1
    for (int step = 0;; ++step) {
      const Piece piece = deal.piece(blockIdx.x >> paired(), step);
      if (piece.begin >= piece.end) return;
      visit(locate(piece.tile), piece);
    }
  }

  /// Calls `multiply(stint)` likewise, from the warps that hold the sums. Each of them waits only
  /// for the warp with its own number in the block that started the tile. That block comes earlier
  /// in the grid and needs no other to get there, so the blocks need not all run at once.
  template <class Multiply>
  __device__ void work_through(Multiply multiply) const {
    for_each_piece([&](int2 tile, Piece piece) {
      if (piece.begin > 0) take_baton(blockIdx.x - (deal.team << paired()));
      const bool hands_on = piece.end < deal.stages;
      multiply(Stint{tile, piece.begin, piece.end - piece.begin, accumulate || piece.begin > 0,
                     hands_on});
      if (hands_on) pass_baton();
    });
  }

  /// Records that the calling thread's multiprocessor computes this tile.
  __device__ void sign(int2 place) const {
    if (owners == nullptr) return;
    int sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
#pragma unroll 1
    for (int part = 0; part < checked_span.x * checked_span.y; ++part) {
      const int x = place.x * checked_span.x + part % checked_span.x;
      const int y = place.y * checked_span.y + part / checked_span.x;
      if (x < checked.x && y < checked.y) owners[y * checked.x + x] = sm;
    }
  }

 private:
  using Baton = ::cuda::atomic_ref<int, ::cuda::thread_scope_device>;

  __device__ int paired() const {
    return cluster.x * cluster.y - 1;
  }

  __device__ Baton baton_of(int block) const {
    return Baton(batons[block * batons_per_block + threadIdx.x / 32]);
  }

  __device__ void pass_baton() const {
    __syncwarp();
    if (threadIdx.x % 32 == 0) baton_of(blockIdx.x).store(1, ::cuda::memory_order_release);
    __syncwarp();
  }

  __device__ void take_baton(int block) const {
    while (!__all_sync(~0u, baton_of(block).load(::cuda::memory_order_acquire) != 0)) continue;
    if (threadIdx.x % 32 == 0) baton_of(block).store(0, ::cuda::memory_order_relaxed);
    __syncwarp();
  }
};

/// How many boxes of `height` × `width` cover a matrix: across in x, and down in y.
inline int2 covering(Index rows, Index columns, Index height, Index width) {
  return {static_cast<int>(divide_up(columns, width)), static_cast<int>(divide_up(rows, height))};
}

/// Returns `start(index, order)` for the best of `shapes`, with the index as a type. Where tiles
/// are to be traced to their multiprocessors, they stay whole and have the first shape, which lines
/// up with the checked tiles.
template <std::size_t count, class Start>
KernelGrid with_best_order(const std::array<TileShape, count>& shapes, const Tuning& tuning,
                           const Launch& launch, Start start) {
  const View c = launch.c;
  const bool traced = launch.owners != nullptr;
  const TileChoice best = best_choice({shapes.data(), traced ? 1 : count}, tuning,
                                      {c.rows, c.columns, launch.a.columns}, launch.multiprocessors,
                                      !traced && launch.batons != nullptr);
  const TileShape shape = shapes[best.shape];
  const int2 tiles = covering(c.rows, c.columns, shape.m, shape.n * shape.across);
  const int2 clusters{tiles.x, tiles.y / shape.down};
  const TileOrder order{clusters,
                        {shape.across, shape.down},
                        even_band(clusters.y, tuning.band_rows / (shape.m * shape.down)),
                        best.deal,
                        tiles.y % shape.down == 0 ? -1 : tiles.y - 1,
                        launch.accumulate,
                        launch.batons,
                        static_cast<int>(launch.turn % std::max(1, best.deal.tiles)),
                        launch.owners,
                        covering(c.rows, c.columns, checked_tile, checked_tile),
                        covering(shape.m, shape.n, checked_tile, checked_tile),
                        launch.arrivals != nullptr ? waves_to_pace(best.deal) : 0,
                        launch.arrivals};
  KernelGrid grid;
  [&]<std::size_t... index>(std::index_sequence<index...>) {
    ((index == best.shape ? void(grid = start(std::integral_constant<std::size_t, index>{}, order))
                          : void()),
     ...);
  }
  (std::make_index_sequence<count>{});
  return grid;
}

}  // namespace rowgemm::cuda
