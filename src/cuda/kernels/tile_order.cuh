#pragma once

#include "cuda/kernels/launch.hpp"

namespace rowgemm::cuda {

/// Numbers the tiles of C down bands a few tiles high. Blocks that run together then cover a near
/// square, and share most of their operands in L2.
struct TileOrder {
  int tile_rows;
  int tile_columns;
  int band;
  int turn;  ///< the tile that comes first
  int* owners;
  int checked_columns;  ///< checked tiles across C
  int checked_span;     ///< and across one of these tiles

  __host__ __device__ int count() const { return tile_rows * tile_columns; }

  /// The tile's column in x and its row in y.
  __device__ int2 locate(int tile) const {
    tile += tile < count() - turn ? turn : turn - count();
    const int first_row = tile / (band * tile_columns) * band;
    const int height = min(band, tile_rows - first_row);
    const int within = tile - first_row * tile_columns;
    return {within / height, first_row + within % height};
  }

  /// Records that the calling thread's multiprocessor computes this tile.
  __device__ void sign(int2 place) const {
    if (owners == nullptr) return;
    int sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    const int end = min((place.x + 1) * checked_span, checked_columns);
    for (int x = place.x * checked_span; x < end; ++x) owners[place.y * checked_columns + x] = sm;
  }
};

inline TileOrder tile_order(const Launch& launch, int tile_m, int tile_n, int band) {
  const auto tile_rows = static_cast<int>(divide_up(launch.c.rows, tile_m));
  const auto tile_columns = static_cast<int>(divide_up(launch.c.columns, tile_n));
  const bool lines_up = tile_m == checked_tile && tile_n % checked_tile == 0;
  return {tile_rows,
          tile_columns,
          std::min(band, tile_rows),
          static_cast<int>(launch.turn % std::max(1, tile_rows * tile_columns)),
          lines_up ? launch.owners : nullptr,
          static_cast<int>(divide_up(launch.c.columns, checked_tile)),
          static_cast<int>(tile_n / checked_tile)};
}

}  // namespace rowgemm::cuda
