#include "plan/plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/complex.hpp"
#include "plan/schedule.hpp"
#include "plan/verifier_size.hpp"

namespace rowgemm {
namespace {

/// Ranks and passes cut k only at multiples of this.
Index depth_grain(const Plan& plan) {
  return sum_grain(plan.precision) * parts_of(plan.complex);
}

}  // namespace

void Plan::deal(Layout layout) {
  layout_ = std::move(layout);
  for (Index group = 0; group < grid.rows; ++group) {
    if (!layout_.rows[group].empty() || !layout_.columns.empty())
      groups_with_rows_.push_back(group);
  }
}

void Plan::seat_by_node(const std::vector<int>& node_of_rank) {
  sitters_.resize(ranks);
  std::iota(sitters_.begin(), sitters_.end(), 0);
  std::ranges::stable_sort(sitters_, {}, [&](int rank) { return node_of_rank[rank]; });
  seats_.resize(ranks);
  for (Index seat = 0; seat < ranks; ++seat) seats_[sitters_[seat]] = seat;
}

int Plan::rank_in(Cell cell) const {
  return sitters_.empty() ? static_cast<int>(grid.seat(cell)) : sitters_[grid.seat(cell)];
}

Range Plan::rows_of(Index row_group) const {
  return layout_.rows.empty() ? part_of({0, shape.m}, grid.rows, row_group)
                              : layout_.rows[row_group];
}

Grid Plan::busy_groups() const {
  if (!layout_.columns.empty()) return grid;
  return {layout_.rows.empty() ? std::min(grid.rows, shape.m) : std::ssize(groups_with_rows_),
          std::min(grid.columns, shape.n / parts_of(complex)),
          std::min(grid.depth, divide_up(shape.k, depth_grain(*this)))};
}

Box Plan::block(int rank) const {
  if (seat(rank) >= grid.size()) return {};
  const Cell cell = cell_of(rank);
  if (!layout_.columns.empty()) return {rows_of(cell.row), layout_.columns[cell.column]};
  return {rows_of(cell.row), part_of({0, shape.n}, grid.columns, cell.column, parts_of(complex))};
}

Range Plan::depth(int rank) const {
  return seat(rank) < grid.size()
             ? part_of({0, shape.k}, grid.depth, cell_of(rank).depth, depth_grain(*this))
             : Range{};
}

Range Plan::rows(int rank) const {
  if (seat(rank) >= grid.size()) return {shape.m, shape.m};
  const Cell cell = cell_of(rank);
  const Grid busy = busy_groups();
  const Range all = rows_of(cell.row);
  if (cell.column >= busy.columns || cell.depth >= busy.depth) return {all.end, all.end};
  return part_of(all, busy.columns * busy.depth, cell.column * busy.depth + cell.depth);
}

bool Plan::takes_part(int rank) const {
  return !layout_.columns.empty() || (!block(rank).empty() && !depth(rank).empty()) ||
         (!layout_.b_rows.empty() && !layout_.b_rows[rank].empty());
}

Index Plan::workers() const {
  return busy_groups().size();
}

std::vector<int> Plan::row_group(int rank) const {
  std::vector<int> group;
  Cell cell = cell_of(rank);
  for (cell.column = 0; takes_part(rank) && cell.column < busy_groups().columns; ++cell.column) {
    group.push_back(rank_in(cell));
  }
  return group;
}

void Plan::add_column_group(Cell cell, std::vector<int>& group) const {
  for (cell.row = 0; cell.row < grid.rows; ++cell.row) {
    if (takes_part(rank_in(cell))) group.push_back(rank_in(cell));
  }
}

std::vector<int> Plan::column_group(int rank) const {
  std::vector<int> group;
  if (takes_part(rank)) add_column_group(cell_of(rank), group);
  return group;
}

std::vector<int> Plan::sharing_columns(int rank) const {
  std::vector<int> group;
  Cell cell = cell_of(rank);
  for (cell.depth = 0; takes_part(rank) && cell.depth < grid.depth; ++cell.depth) {
    add_column_group(cell, group);
  }
  return group;
}

Pass Plan::pass(Index index) const {
  return {index / depth_parts / column_parts, index / depth_parts % column_parts,
          index % depth_parts, index + 1 == passes()};
}

Task Plan::task(int rank, const Pass& pass) const {
  if (!takes_part(rank)) return {};
  const Cell cell = cell_of(rank);
  const Grid busy = busy_groups();
  const Box whole = block(rank);

  Task task;
  task.c = {part_of(whole.rows, row_parts, pass.row_part),
            part_of(whole.columns, column_parts, pass.column_part, parts_of(complex))};

  // The chains run through the depth groups, and in the next part of k they run back again. So the
  // group that ends one part starts the next, and keeps its C.
  const Index ahead = pass.depth_part % 2 == 0 ? 1 : -1;
  const Index turn = ahead > 0 ? cell.depth : busy.depth - 1 - cell.depth;
  const Index grain = std::max(tiling.grain, depth_grain(*this));
  task.depth = part_of(part_of({0, shape.k}, depth_parts, pass.depth_part, grain), busy.depth, turn,
                       depth_grain(*this));
  if (turn > 0) task.from = rank_in({cell.row, cell.column, cell.depth - ahead});
  if (turn + 1 < busy.depth) task.to = rank_in({cell.row, cell.column, cell.depth + ahead});
  task.finishes = task.depth.end == shape.k;

  // A rank owns a strip that runs along k. So every rank has a share of every panel, and all links
  // of the network are busy all the time.
  task.a = {part_of(task.c.rows, busy.columns, cell.column, tiling.grain), task.depth};
  const Index owner = layout_.rows.empty() ? cell.row
                                           : std::ranges::lower_bound(groups_with_rows_, cell.row) -
                                                 groups_with_rows_.begin();
  task.b = layout_.b_rows.empty()
               ? Box{task.depth, part_of(task.c.columns, busy.rows, owner,
                                         std::max(tiling.grain, parts_of(complex)))}
               : Box{layout_.b_rows[rank], task.c.columns};
  return task;
}

Shape Plan::largest_task(int rank) const {
  if (!takes_part(rank)) return {};
  const Box whole = block(rank);
  return {divide_up(whole.rows.size(), row_parts),
          round_up(divide_up(whole.columns.size(), column_parts), parts_of(complex)),
          part_of({0, shape.k}, depth_parts * busy_groups().depth, 0, depth_grain(*this)).size()};
}

Shape Plan::largest_tile(int rank) const {
  const Shape whole = largest_task(rank);
  return {round_up(divide_up(whole.m, tiling.row_tiles), tiling.grain),
          round_up(divide_up(whole.n, tiling.column_tiles), tiling.grain), whole.k};
}

double Plan::host_bytes(int rank) const {
  const Shape own = largest_task(rank);
  if (own.m == 0) return 0;
  const Grid busy = busy_groups();
  const auto entries = [](Index rows, Index columns) {
    return static_cast<double>(rows) * static_cast<double>(columns);
  };
  const Shape tile = largest_tile(rank);
  // What crosses the network is held twice: as it travels, and as the kernels read it.
  const double panels = entries((busy.columns > 1 ? tile.m : 0) + (busy.rows > 1 ? tile.n : 0),
                                std::min(tile.k, tiling.panel_depth) * slots_for(tiling, tile.k)) *
                        (networked ? 2 : 1);
  const double pieces = busy.depth > 1
                            ? 2 * std::min(entries(own.m, own.n),
                                           entries(ring_slots, band_rows(tile, precision) * tile.n))
                            : 0;
  return (entries(divide_up(own.m, busy.columns) +
                      round_up(divide_up(own.n, busy.rows), parts_of(complex)),
                  own.k) +
          entries(own.m, own.n) + panels + pieces) *
             static_cast<double>(element_bytes(precision)) +
         verifier_bytes(own, busy.columns, precision);
}

std::vector<Range> deal_rows(Index m, const std::vector<double>& weights) {
  const long double total = std::accumulate(weights.begin(), weights.end(), 0.0L);
  std::vector<Index> counts;
  std::vector<long double> remainders;
  for (const double weight : weights) {
    const long double share = m * (weight / total);
    counts.push_back(static_cast<Index>(share));
    remainders.push_back(weight > 0 ? share - std::floor(share) : -1);
  }
  // The rows left by rounding down go to the largest remainders, and among equals to lower ranks.
  std::vector<std::size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t one, std::size_t other) {
    return remainders[one] > remainders[other];
  });
  const Index left = m - std::accumulate(counts.begin(), counts.end(), Index{0});
  for (Index i = 0; i < left; ++i) ++counts[order[i]];

  std::vector<Range> rows;
  for (const Index count : counts) {
    const Index begin = rows.empty() ? 0 : rows.back().end;
    rows.push_back({begin, begin + count});
  }
  return rows;
}

}  // namespace rowgemm
