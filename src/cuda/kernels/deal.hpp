#pragma once

// How a kernel's tiles are dealt to its blocks, and which shape of tile suits a product. This needs
// no CUDA.

#include <cstddef>
#include <span>

#include "model/shape.hpp"

namespace rowgemm::cuda {

/// The stages of k, from `begin` up to `end`, of one tile.
struct Piece {
  int tile = 0;
  int begin = 0;
  int end = 0;
};

/// Workers take whole tiles in waves. If the last wave would be part-filled, its tiles and those of
/// the wave before it are run as a relay instead, so that all workers finish together.
///
/// For the relay, the tiles' stages are laid end to end and cut into equal shares. A worker takes
/// its share from the back. So it starts with the first stages of one tile, and leaves their sums
/// in C. Its neighbour ends with the last stages of that tile, and continues those sums. The order
/// of k is kept, and with it every bit.
///
/// Workers do this in teams, side by side on neighbouring tiles. A team's members are then at the
/// same place in k, and share their operands in the L2 cache.
struct Deal {
  int tiles = 0;
  int stages = 0;  ///< of each tile
  int workers = 0;
  int whole = 0;   ///< the tiles that are taken in waves
  int team = 1;    ///< workers in a team
  int teams = 0;   ///< 0 without a relay
  int rounds = 0;  ///< the relay's tiles, counted in teams
  int share = 0;   ///< the most stages that a team runs

  static constexpr Deal in_waves(int tiles, int stages, int workers) {
    return {tiles, stages, std::min(tiles, workers), tiles};
  }

  /// Needs more tiles than workers. Workers that are left over take a whole tile instead.
  static constexpr Deal in_teams(int tiles, int stages, int workers, int team) {
    const int teams = workers / team;
    const int whole = tiles / workers * workers - teams * team;
    const Index rounds = divide_up(tiles - whole, team);
    return {tiles,
            stages,
            workers,
            whole,
            team,
            teams,
            static_cast<int>(rounds),
            static_cast<int>(divide_up(rounds * stages, teams))};
  }

  /// A worker's pieces in turn. The first one that is empty ends them.
  constexpr Piece piece(int worker, int turn) const {
    const int index = turn * workers + worker;
    if (index < whole) return {index, 0, stages};
    const int seat = (index - whole) % workers;
    if (seat >= teams * team) return {};
    const int first = seat / team * share;
    const int last = std::min(first + share, rounds * stages);
    const int round = (last - 1) / stages - (index - whole) / workers;
    const int tile = tiles - (rounds - round) * team + seat % team;
    if (tile < whole) return {};
    return {tile, std::max(first - round * stages, 0), std::min(last - round * stages, +stages)};
  }

  /// Those of the busiest worker.
  constexpr double longest_stages() const {
    return teams == 0 ? real(divide_up(tiles, workers) * stages)
                      : real(Index{tiles / workers - 1} * stages + share);
  }
};

struct TileShape {
  int m;
  int n;
  int percent = 100;  ///< its rate on a full GPU, of that of the kernel's first shape
  int down = 1;       ///< tiles that one cluster of blocks takes together
  int across = 1;
  int together = 1;  ///< blocks that share a multiprocessor
  /// Beyond what the first shape loses, storing a tile takes as long as multiplying this much of k.
  int store_depth = 0;

  constexpr int blocks() const { return down * across; }

  /// How many clusters of tiles cover C. Where a cluster is two tiles high and their rows do not
  /// pair off, those of the last row are taken two side by side.
  constexpr int clusters(Index rows, Index columns) const {
    const Index high = divide_up(rows, m);
    const Index wide = divide_up(columns, Index{n} * across);
    return static_cast<int>(high / down * wide + high % down * divide_up(wide, 2));
  }
};

/// What the choice of a deal must know of a kernel.
struct Tuning {
  int stage_depth;
  int band_rows;  ///< about how high the bands are in which tiles are numbered
  /// Handing a tile on takes as long as multiplying this much of k. With 0, tiles stay whole.
  int hand_over_depth = 0;
  /// How much of an idle multiprocessor's time is lost. At the power cap, the others gain the rest.
  double idle_loss = 1;
};

/// The height near `wanted` that cuts so many rows of tiles into nearly equal bands. A low last
/// band would read all of B for little work.
constexpr int even_band(int rows, int wanted) {
  return static_cast<int>(divide_up(std::max(1, rows), std::max(1, (rows + wanted / 2) / wanted)));
}

struct TileChoice {
  std::size_t shape = 0;
  Deal deal;
  double cost = 0;
};

/// The shape and the deal with which a product finishes first, and of equals the earliest.
TileChoice best_choice(std::span<const TileShape> shapes, const Tuning& tuning, Shape product,
                       int multiprocessors, bool may_relay);

}  // namespace rowgemm::cuda
