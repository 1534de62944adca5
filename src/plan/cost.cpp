#include "plan/cost.hpp"

#include <algorithm>

#include "model/device_layout.hpp"
#include "plan/schedule.hpp"

namespace rowgemm {
namespace {

/// A rank looks for messages about this often, so each hop of one takes at least as long.
constexpr double hop_seconds = 50e-6;

/// What one node takes in of one operand, in units of what one rank multiplies.
struct Intake {
  double share = 0;  ///< of the bytes
  double time = 0;   ///< of the time that its port is busy or must wait
  double hops = 0;   ///< of a panel, round the nodes of a group
};

/// The node has `ranks` that belong to `groups`, which have `members` each.
Intake intake_of(Index ranks, Index groups, Index members, bool owners_take_turns) {
  const double foreign = real(groups) - real(ranks) / real(members);
  if (foreign <= 0) return {};
  // If a tile's panels all come from one node, that node sends as much as any other receives.
  return {foreign, owners_take_turns ? real(groups) : foreign,
          foreign * real(members) / real(ranks)};
}

}  // namespace

Cost cost_of(const Plan& plan, int rank, Index seat, Index device_bytes, const Rates& rates) {
  const Grid& grid = plan.grid;
  const Tiling& tiling = plan.tiling;
  const Box block = plan.block(rank);
  const Shape own{block.rows.size(), block.columns.size(), plan.depth(rank).size()};
  const Shape tile = plan.largest_tile(rank);
  const double element = real(element_bytes(plan.precision));
  const double flops = rates.device_gflops * 1e9;
  const double link = rates.link_gbs * 1e9;
  const double network =
      std::min(rates.network_gbs, handling_gbs * real(rates.ranks_per_node)) * 1e9;
  const double passes = real(plan.passes());
  const double tiles = passes * real(tiling.tiles());
  const Index panel_depth = std::min(tile.k, tiling.panel_depth);
  const double panels = tiles * real(divide_up(tile.k, panel_depth));

  // These bytes pass through the rank.
  const double a =
      real(own.m) * real(own.k) * element * real(plan.column_parts * tiling.column_tiles);
  const double b = real(own.k) * real(own.n) * element * real(plan.row_parts * tiling.row_tiles);
  const double c = real(own.m) * real(own.n) * element * real(plan.depth_parts);

  Cost cost;
  cost.compute_seconds = own.flops() / flops;
  double panel_seconds = 0;  // the node's port spends these on panels
  double piece_seconds = 0;  // and these on C
  const Index layer = grid.rows * grid.columns;
  if (plan.workers() > rates.ranks_per_node) {
    const Index first = seat / rates.ranks_per_node * rates.ranks_per_node;
    const Range node{first, std::min(grid.size(), first + rates.ranks_per_node)};
    const Intake of_a =
        intake_of(node.size(), grid.row_groups_in(node), grid.columns, tiling.row_tiles > 1);
    const Intake of_b =
        intake_of(node.size(), grid.column_groups_in(node), grid.rows, tiling.column_tiles > 1);
    const double pieces = real(overlap(node, {layer, first + layer}).size());
    cost.network_bytes = a * of_a.share + b * of_b.share + c * pieces;
    // A and B come from different neighbours. Once nodes are out of step, a parcel of one operand
    // finds the receiver's port busy with the other, for that one's share of the time. Nodes start
    // in step and drift apart, so half of that wait is counted.
    const double of_both = a * of_a.time + b * of_b.time;
    const double clashing = of_both > 0 ? a * of_a.time * b * of_b.time / of_both : 0;
    // Two panels are on their way at a time.
    panel_seconds = std::max((of_both + clashing / 2) / network,
                             panels * std::max(of_a.hops, of_b.hops) * hop_seconds / 2);
    piece_seconds = c * pieces / network;
  }

  // Nothing hides the arrival of a pass's first operands, or the multiplying of its last ones.
  double head = panel_seconds / panels;
  double tail = Shape{tile.m, tile.n, panel_depth}.flops() / flops;
  double ending = 0;
  double link_seconds = 0;
  const double network_seconds = panel_seconds + piece_seconds;
  if (device_bytes > 0) {
    const bool starts = plan.depth(rank).begin == 0;
    cost.upload_bytes = a + b + c - (starts ? c / real(plan.depth_parts) : 0);
    cost.download_bytes = c;
    link_seconds = std::max(cost.upload_bytes, cost.download_bytes) / link;
    const Index slab = fitting_slab_depth(tile, tiling.tiles(), device_bytes, plan.precision);
    cost.device_bytes = pipeline_bytes(tile, tiling.tiles(), slab, plan.precision);
    head += real(tile.m + tile.n) * real(std::min<Index>(tile.k, 384)) * element / link;
    const Index deepest = std::min(slab, tiling.tiles() > 1 ? tile.k : tile.k * 3 / 8);
    tail = Shape{tile.m, tile.n, deepest}.flops() / flops;
    // The first slabs grow 1.6 times each. If operands arrive less than 1.6 times as fast as they
    // are used, the GPU waits for each of those slabs.
    const double feeding =
        std::min(1.0, std::max(link_seconds, network_seconds) / cost.compute_seconds);
    head = std::max(head, tail * (feeding - (1 - feeding) / 0.6));
    // The last slab hides as much of the last tile's download as it can.
    ending = std::max(c / tiles / link / 16, c / tiles / link - tail);
  }
  const double fed = std::max(network_seconds, link_seconds);
  // The first tile of C arrives during the wait below.
  const double feeding_seconds =
      std::max(network_seconds - piece_seconds * passes / tiles, link_seconds);
  const double busy =
      std::max(cost.compute_seconds + passes * head, feeding_seconds + passes * tail);
  if (fed > cost.compute_seconds) cost.limit = fed == link_seconds ? "host link" : "network";

  // The last depth group waits until the first tile has been through all the others.
  const double hand_overs = real(plan.busy_groups().depth - 1);
  const double crossings = std::min(hand_overs, real((grid.size() - 1) / rates.ranks_per_node));
  // A group that waits fills its rings meanwhile.
  const double still_to_come = panel_seconds * (1 - tiles * ring_slots / panels);
  const double in_a_group = std::max({cost.compute_seconds, still_to_come, link_seconds}) / tiles +
                            (device_bytes > 0 ? 2 * c / tiles / link : 0) + hop_seconds;
  const double between_nodes = c / tiles * real(std::min(layer, rates.ranks_per_node)) / network;
  const double wait = passes * (hand_overs * in_a_group + crossings * between_nodes);
  if (wait > busy) cost.limit = "depth groups";
  cost.moving_seconds = network_seconds + link_seconds;
  cost.seconds = busy + passes * ending + wait;
  return cost;
}

}  // namespace rowgemm
