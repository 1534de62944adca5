#pragma once

#include "cuda/kernels/launch.hpp"

namespace rowgemm::cuda {

/// Numbers the tiles of C down bands a few tiles high. Blocks that run together then cover a near
/// square, and share most of their operands in L2.
struct TileOrder {
  int tile_rows;
  int tile_columns;
  int band;

  __host__ __device__ int count() const { return tile_rows * tile_columns; }

  /// The tile's column in x and its row in y.
  __device__ int2 locate(int tile) const {
    const int first_row = tile / (band * tile_columns) * band;
    const int height = min(band, tile_rows - first_row);
    const int within = tile - first_row * tile_columns;
    return {within / height, first_row + within % height};
  }
};

inline TileOrder tile_order(const Launch& launch, int tile_m, int tile_n, int band) {
  const auto tile_rows = static_cast<int>(divide_up(launch.c.rows, tile_m));
  return {tile_rows, static_cast<int>(divide_up(launch.c.columns, tile_n)),
          std::min(band, tile_rows)};
}

}  // namespace rowgemm::cuda
