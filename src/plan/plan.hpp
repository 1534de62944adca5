#pragma once

// The plan is a plain value, computed without MPI or CUDA. It cuts a product three times:
//
//   blocks   among the ranks of a grid
//   passes   until a pass's parts of A, B and C fit in every rank's host memory
//   tiles    until a tile of C and its slabs fit in every GPU, and depth groups can overlap

#include <vector>

#include "model/precision.hpp"
#include "plan/grid.hpp"

namespace rowgemm {

/// How a rank's work in one pass is cut up. Every rank has the same.
struct Tiling {
  Index row_tiles = 1;     ///< B passes by once for each
  Index column_tiles = 1;  ///< A passes by once for each
  Index panel_depth = 1;
  Index grain = 1;  ///< tiles and strips start at multiples of this within a block

  constexpr Index tiles() const { return row_tiles * column_tiles; }
  bool operator==(const Tiling&) const = default;
};

/// The part of the product that is in host memory at one time.
struct Pass {
  Index row_part = 0;     ///< which part of each row group's rows
  Index column_part = 0;  ///< which part of each column group's columns
  Index depth_part = 0;   ///< which part of k
  bool final = true;      ///< no pass follows it
};

/// One rank's part in one pass. This is the one description of who owns what.
struct Task {
  Box c;                  ///< the entries whose FMA chains it extends
  Range depth;            ///< by these steps
  Box a;                  ///< what it reads of A, which its row group needs
  Box b;                  ///< what it reads of B, which its column group needs
  int from = -1;          ///< the rank that hands it the chains, if one does
  int to = -1;            ///< the rank that it hands them to, if any
  bool finishes = false;  ///< whether they end here
};

/// The rows that each rank holds of matrices that are in its memory already.
struct Layout {
  std::vector<Range> rows;  ///< of A and C
  std::vector<Range> b_rows;
  /// With these, `rows` and `columns` are those of the grid's groups, and every rank takes part.
  std::vector<Range> columns = {};
};

/// The rings of panels that serve one of the library's products after another.
struct KeptRings {
  Index slots = 0;    ///< 0 where the rings are made to measure, as in the program
  Index a_bytes = 0;  ///< of one slot
  Index b_bytes = 0;

  bool operator==(const KeptRings&) const = default;
};

struct Plan {
  Shape shape;
  Precision precision = Precision::fp64;
  Index ranks = 1;
  Grid grid;
  bool networked = false;  ///< whether the ranks are on several nodes
  Index row_parts = 1;
  Index column_parts = 1;
  Index depth_parts = 1;
  Tiling tiling = {};
  KeptRings kept_rings = {};
  /// Whether `shape` is that of the real product behind a complex one. The two numbers of an entry
  /// then stay on one rank, and in one pass.
  bool complex = false;

  /// Gives the groups these blocks, in place of equal shares. `b_rows` may be left empty.
  void deal(Layout layout);
  /// Seats the ranks of each node side by side. Until then, each rank has the seat of its number.
  void seat_by_node(const std::vector<int>& node_of_rank);

  Index seat(int rank) const { return seats_.empty() ? rank : seats_[rank]; }
  /// What a rank computes over all passes. With passes in k, its depth comes in several stretches.
  Box block(int rank) const;
  Range depth(int rank) const;
  /// A rank's share of its row group's rows. All ranks' shares add up to m.
  Range rows(int rank) const;
  /// Whether a rank has anything to multiply or to send.
  bool takes_part(int rank) const;
  Index workers() const;

  /// The ranks that take part and need the same panels of A as this one, or of B.
  std::vector<int> row_group(int rank) const;
  std::vector<int> column_group(int rank) const;
  /// The column groups of all depths that have this rank's columns.
  std::vector<int> sharing_columns(int rank) const;

  Index passes() const { return row_parts * column_parts * depth_parts; }
  /// Passes over one block of C follow each other, ascending in k. Pass 0 is the largest.
  Pass pass(Index index) const;
  Task task(int rank, const Pass& pass) const;

  /// The most that a rank multiplies in one pass, and in one tile of it.
  Shape largest_task(int rank) const;
  Shape largest_tile(int rank) const;
  /// The groups that have work, which are fewer than the grid's where the product is small.
  Grid busy_groups() const;
  /// What a rank holds in host memory: its matrices, the panels and the verification's figures.
  double host_bytes(int rank) const;

 private:
  Range rows_of(Index row_group) const;
  int rank_in(Cell cell) const;
  Cell cell_of(int rank) const { return grid.cell(seat(rank)); }
  void add_column_group(Cell cell, std::vector<int>& group) const;

  Layout layout_;
  std::vector<Index> groups_with_rows_;  ///< of a layout
  std::vector<Index> seats_;             ///< by rank
  std::vector<int> sitters_;             ///< by seat
};

/// Rows in proportion to the weights. At least one must be above 0.
std::vector<Range> deal_rows(Index m, const std::vector<double>& weights);

}  // namespace rowgemm
