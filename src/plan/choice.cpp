#include "plan/choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/complex.hpp"
#include "model/text.hpp"
#include "plan/cost.hpp"
#include "plan/cuts.hpp"

namespace rowgemm {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// A plan that has not been cut to fit yet, and the time that it will take once it has.
struct Candidate {
  Plan plan;
  double seconds = never;
};

Plan uncut_plan(const PlanRequest& request, Grid grid) {
  Plan plan;
  plan.shape = request.shape;
  plan.precision = request.precision;
  plan.complex = request.complex;
  plan.ranks = std::ssize(request.ranks);
  plan.grid = grid;
  plan.networked = plan.ranks > request.rates.ranks_per_node;
  return plan;
}

/// Compares grids of like ranks. The first seat has the largest block, so it stands for all.
class Chooser {
 public:
  explicit Chooser(const PlanRequest& request)
      : request_(request), rates_(request.rates), least_(request.ranks.front()) {
    for (const Capacity& rank : request.ranks) {
      least_.host_bytes = std::min(least_.host_bytes, rank.host_bytes);
      least_.device_bytes = std::min(least_.device_bytes, rank.device_bytes);
    }
    // An unknown network is taken for the limit. At this rate, just moving the smallest of the
    // three matrices takes a hundred times as long as the arithmetic.
    const auto [m, n, k] = request.shape;
    if (rates_.network_gbs == 0) {
      rates_.network_gbs = rates_.device_gflops * real(rates_.ranks_per_node) *
                           real(element_bytes(request.precision)) /
                           (200 * real(std::max({m, n, k})));
    }
  }

  /// The best way to use `grid`. It may give up on one that would take longer than `bound`.
  Candidate best_on(Grid grid, double bound = never) const {
    Candidate best{uncut_plan(request_, grid)};
    const bool patches = best.plan.networked && grid.columns > 1;
    const Index highest = patches ? std::gcd(grid.rows, rates_.ranks_per_node) : 1;
    for (grid.band = 1; grid.band <= highest; ++grid.band) {
      if (highest % grid.band != 0) continue;
      Plan plan = uncut_plan(request_, grid);
      do {
        const double seconds = seconds_of(plan, std::min(bound, best.seconds));
        if (seconds < best.seconds) best = {plan, seconds};
      } while (grid.depth > 1 && halve_tiles(plan));
    }
    return best;
  }

  Plan best_of_all() const {
    const Index ranks = std::ssize(request_.ranks);
    Candidate best = best_on({ranks});
    // Row blocks stay the choice wherever they are about as fast, if there are enough rows.
    best.seconds = fits(best.plan.busy_groups(), ranks) ? best.seconds * 0.95 - 1e-3 : never;
    for (const Grid grid : grids_for(ranks, in_entries(request_.shape, request_.complex))) {
      // A grid must beat a simpler one by more than rounding.
      const double bound = best.seconds * 0.999;
      if (least_seconds(grid) >= bound) continue;
      if (Candidate other = best_on(grid, bound); other.seconds < bound) best = std::move(other);
    }
    return best.plan;
  }

 private:
  /// More tiles let the depth groups start sooner, as long as each tile can keep a device busy.
  bool halve_tiles(Plan& plan) const {
    const Shape tile = plan.largest_tile(0);
    const double side = least_.device_bytes > 0 ? 1536 : 128;
    if (real(tile.m) * real(tile.n) < 2 * side * side ||
        plan.tiling.tiles() > 32 * plan.grid.depth) {
      return false;
    }
    // A cut of the rows sends B again, which is free only if B does not travel, and likewise for A.
    const bool free_rows = plan.grid.rows == 1 && plan.grid.columns > 1 && tile.m >= 256;
    const bool free_columns = plan.grid.columns == 1 && plan.grid.rows > 1 && tile.n >= 256;
    const bool rows = free_rows || (!free_columns && tile.m >= tile.n);
    (rows ? plan.tiling.row_tiles : plan.tiling.column_tiles) *= 2;
    return true;
  }

  double seconds_of(Plan plan, double bound) const {
    if (cut_to_fit(plan, request_, {&least_, 1})) return never;
    // The busiest node is the first, or one at the end of a band or of a depth group.
    const Index layer = plan.grid.rows * plan.grid.columns;
    double seconds = 0;
    for (const Index seat :
         {Index{0}, plan.grid.band * plan.grid.columns, layer, layer + rates_.ranks_per_node}) {
      if (seat >= plan.grid.size() || seconds >= bound) continue;
      // Moving counts a little even where it is hidden, since real links are seldom at their best.
      const Cost cost = cost_of(plan, 0, seat, least_.device_bytes, rates_);
      seconds = std::max(seconds, cost.seconds + cost.moving_seconds / 50);
    }
    if (request_.rates.network_gbs > 0 || !plan.networked || seconds >= bound) return seconds;
    // The unknown network may also be fast. A grid that would then take twice the ideal time must
    // save about a sixth of its traffic.
    Rates fast = rates_;
    fast.network_gbs = never;
    const double ideal = plan.shape.flops() / real(plan.ranks) / rates_.device_gflops / 1e9;
    return seconds * std::pow(cost_of(plan, 0, 0, least_.device_bytes, fast).seconds / ideal, 0.25);
  }

  /// A quick bound, which spares most of a large job's grids a closer look. It is the time of the
  /// arithmetic, or of a node's traffic if its ranks covered a perfect square.
  double least_seconds(Grid grid) const {
    const auto [m, n, k] = request_.shape;
    const Shape block{divide_up(m, grid.rows), divide_up(n, grid.columns),
                      divide_up(k, grid.depth)};
    const double computing = block.flops() / rates_.device_gflops / 1e9;
    if (grid.size() <= 2 * rates_.ranks_per_node) return computing;
    const double ranks = real(std::min(rates_.ranks_per_node, grid.rows * grid.columns));
    const double area = ranks * real(block.m) * real(block.n);
    const double owned =
        ranks * (real(block.m) / real(grid.columns) + real(block.n) / real(grid.rows));
    const double entries =
        std::max(real(block.k) * (2 * std::sqrt(area) - owned), grid.depth > 1 ? area : 0);
    return std::max(computing,
                    entries * real(element_bytes(request_.precision)) / rates_.network_gbs / 1e9);
  }

  const PlanRequest& request_;
  Rates rates_;
  Capacity least_;
};

void require_countable(Shape shape, Precision precision) {
  // Beyond this, counts of bytes would overflow, and no machine holds the matrix.
  const auto [m, n, k] = shape;
  const double largest = std::max({real(m) * real(k), real(k) * real(n), real(m) * real(n)}) *
                         real(element_bytes(precision));
  if (largest <= 0x1p56) return;
  throw Error(
      Verdict::invalid,
      formatted("a matrix of this product takes {}, and the limit is 64 PiB", bytes_text(largest)),
      "memory");
}

Plan choose(const PlanRequest& request) {
  const Capacity& first = request.ranks.front();
  std::vector<double> weights;
  bool one_kind = true;
  for (const Capacity& rank : request.ranks) {
    weights.push_back(rank.weight);
    one_kind &= (rank.device_bytes > 0) == (first.device_bytes > 0);
  }
  const Index ranks = std::ssize(weights);
  const bool equal = std::ranges::count(weights, first.weight) == ranks;
  if (request.grid) {
    require_fit(*request.grid, ranks);
    if (request.resident && request.grid->depth > 1) {
      throw Error(Verdict::invalid,
                  "--resident times each kernel alone, so it takes no grid with depth groups");
    }
    if (equal) return Chooser(request).best_on(*request.grid).plan;
    if (request.grid->rows < ranks) {
      throw Error(Verdict::invalid,
                  formatted("unequal weights in --balance need row blocks: use --grid {}x1, or "
                            "--balance equal",
                            ranks));
    }
  }
  if (equal && one_kind && ranks > 1 && !request.layout && !request.resident) {
    return Chooser(request).best_of_all();
  }
  Plan plan = uncut_plan(request, {ranks});
  plan.deal(request.layout ? *request.layout : Layout{deal_rows(request.shape.m, weights), {}});
  return plan;
}

}  // namespace

Plan make_plan(const PlanRequest& request) {
  require_countable(request.shape, request.precision);
  Plan plan = choose(request);
  // Row blocks follow the order of the ranks, wherever those are.
  if (!plan.grid.is_row_blocks()) {
    std::vector<int> nodes(plan.ranks);
    std::ranges::transform(request.ranks, nodes.begin(), &Capacity::node);
    plan.seat_by_node(nodes);
  }
  if (const auto shortage = cut_to_fit(plan, request, request.ranks)) throw shortage->error();
  return plan;
}

}  // namespace rowgemm
