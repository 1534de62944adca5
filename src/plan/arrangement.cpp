#include "plan/arrangement.hpp"

#include <algorithm>

#include "plan/cuts.hpp"
#include "plan/schedule.hpp"

namespace rowgemm {
namespace {

/// With no tile longer than this, what a context keeps is bounded whatever it multiplies.
constexpr Index longest_kept_side = 16384;
constexpr Index most_cpu_workspace_bytes = 768 * mib;

Supply supply_of(bool left, const Distribution& lines_by_depth, const Dealing& needs, Spread spread,
                 bool conjugated) {
  return {left,
          lines_by_depth.rows,
          lines_by_depth.columns,
          needs,
          {spread, left == lines_by_depth.column_major, conjugated}};
}

Supply supply_of_a(const Distribution& a, const Distribution& c, bool complex, bool conjugated) {
  const Spread pairs = c.column_major ? Spread::stacked : Spread::side_by_side;
  return supply_of(!c.column_major, a, c.rows, complex ? pairs : Spread::real, conjugated);
}

Supply supply_of_b(const Distribution& b, const Distribution& c, bool complex, bool conjugated) {
  // The transpose of an entry's expansion is the expansion of its conjugate.
  return supply_of(c.column_major, b.transposed(), c.columns,
                   complex ? Spread::expanded : Spread::real, conjugated != c.column_major);
}

/// Each group's lines in the plan's numbering.
std::vector<Range> ranges_of(const Supply& supply) {
  std::vector<Range> ranges;
  for (Index group = 0, end = 0; group < supply.needs.groups(); ++group) {
    ranges.push_back({end, end + supply.needs.local(group).size() * supply.line_scale()});
    end = ranges.back().end;
  }
  return ranges;
}

Index longest_of(const std::vector<Range>& ranges) {
  return std::ranges::max(ranges, {}, &Range::size).size();
}

}  // namespace

Box Supply::memory_box(Range local_lines, Range local_depth) const {
  const Range across = lines_are_rows() ? local_depth : local_lines;
  return {lines_are_rows() ? local_lines : local_depth,
          {across.begin * depth_scale(), across.end * depth_scale()}};
}

std::optional<Box> Supply::in_place(int rank) const {
  const bool as_stored =
      form.spread == Spread::real || (form.spread == Spread::side_by_side && !form.conjugated);
  if (!as_stored || form.transposed || !depth.undivided()) return {};
  const bool same_groups =
      lines.groups() == needs.groups() && lines.rank_step() == needs.rank_step();
  if (!same_groups && !lines.undivided()) return {};
  Range own;
  for (Index group = 0; group < needs.groups(); ++group) {
    const auto found = lines.stretches(needs, group, {0, needs.local(group).size()});
    if (found.empty()) continue;
    const auto& [owner, list] = *found.begin();
    if (found.size() > 1 || list.size() > 1 || (owner != group && !lines.undivided())) return {};
    if (group == needs.group_of(rank)) own = {list[0].from, list[0].from + list[0].length};
  }
  return memory_box(own, depth.local(0));
}

Arrangement::Arrangement(const Distribution& a, const Distribution& b, const Distribution& c,
                         bool complex, bool conjugate_a, bool conjugate_b)
    : swapped(c.column_major),
      left(supply_of_a(a, c, complex, conjugate_a)),
      right(supply_of_b(b, c, complex, conjugate_b)),
      pairs(!complex  ? Pairs::none
            : swapped ? Pairs::stacked
                      : Pairs::side_by_side) {
  if (swapped) std::swap(left, right);
}

Box Arrangement::memory_box_of_c(int rank) const {
  const Range columns = right.needs.local(right.needs.group_of(rank));
  const Index parts = pairs == Pairs::none ? 1 : 2;
  return {left.needs.local(left.needs.group_of(rank)),
          {parts * columns.begin, parts * columns.end}};
}

Plan plan_around_c(const Arrangement& arrangement, PlanRequest request, bool keeps_chains) {
  const Supply& left = arrangement.left;
  const Layout layout{ranges_of(left), {}, ranges_of(arrangement.right)};
  Plan plan;
  plan.shape = {layout.rows.back().end, layout.columns.back().end,
                left.depth.size() * left.depth_scale()};
  plan.precision = request.precision;
  plan.ranks = std::ssize(request.ranks);
  plan.networked = plan.ranks > request.rates.ranks_per_node;
  plan.grid = {std::ssize(layout.rows), std::ssize(layout.columns)};
  // With one band of all row groups, the seats run down the columns.
  if (left.needs.rank_step() == 1 && plan.grid.columns > 1) plan.grid.band = plan.grid.rows;
  plan.deal(layout);

  Index room = request.ranks.front().host_bytes / 2;
  bool on_cpu = false;
  for (const Capacity& rank : request.ranks) {
    room = std::min(room, rank.host_bytes / 2);
    on_cpu |= rank.device_bytes == 0;
  }
  if (on_cpu) room = std::min(room, most_cpu_workspace_bytes);

  const Index element = element_bytes(plan.precision);
  const Shape block{longest_of(layout.rows), longest_of(layout.columns), plan.shape.k};
  Tiling& tiling = plan.tiling;
  tiling = {divide_up(block.m, longest_kept_side), divide_up(block.n, longest_kept_side), 1,
            left.depth_scale()};
  const auto tile = [&] {
    return Shape{round_up(divide_up(block.m, tiling.row_tiles), tiling.grain),
                 round_up(divide_up(block.n, tiling.column_tiles), tiling.grain), block.k};
  };
  // On one node, a second slot is enough to hide the fetching.
  plan.kept_rings.slots = plan.networked ? ring_slots : 2;
  while (true) {
    const auto [m, n, k] = tile();
    const Index layer = layer_depth(plan.precision);
    request.panel_depth =
        std::clamp<Index>(2 * mib / (std::max(m, n) * element * layer), 1, 8) * layer;
    const Index panels = plan.kept_rings.slots * (m + n) * std::min(k, request.panel_depth);
    if ((panels + (keeps_chains && on_cpu ? m * n : 0)) * element <= room || m + n <= 256) break;
    ++(m > n ? tiling.row_tiles : tiling.column_tiles);
  }
  request.layout = Layout{};
  if (const auto shortage = cut_to_fit(plan, request, request.ranks)) throw shortage->error();

  const Index step_bytes = std::min(block.k, tiling.panel_depth) * element;
  if (!left.in_place(0)) plan.kept_rings.a_bytes = tile().m * step_bytes;
  if (!arrangement.right.in_place(0)) plan.kept_rings.b_bytes = tile().n * step_bytes;
  if (plan.kept_rings.a_bytes + plan.kept_rings.b_bytes == 0) tiling.panel_depth = block.k;
  return plan;
}

}  // namespace rowgemm
