#include "plan/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "model/complex.hpp"
#include "model/text.hpp"
#include "plan/choice.hpp"
#include "plan/cost.hpp"

namespace rowgemm {
namespace {

/// A GPU whose fp32 is this much faster has FP64 units only for compatibility.
constexpr double weak_fp64_ratio = 4;

Forecast time_on_paper(const PlanRequest& request, const Plan& plan, const Rates& rates) {
  const auto [m, n, k] = in_entries(plan.shape, plan.complex);
  const double element = real(element_bytes(plan.precision));
  Forecast all;
  all.m = m;
  all.n = n;
  all.k = k;
  all.precision = name_of(plan.precision, plan.complex);
  all.device_gflops = rates.device_gflops;
  all.nodes = divide_up(plan.workers(), rates.ranks_per_node);
  all.passes = plan.passes();
  all.tiles = plan.tiling.tiles();
  all.panel_depth = std::min(plan.shape.k, plan.tiling.panel_depth);
  all.disk_bytes = m * plan.shape.n * element_bytes(plan.precision);
  // A row of C takes two operations for each entry of B that arrives.
  all.rows_to_hide_network = std::llround(rates.device_gflops * element / (2 * rates.network_gbs));

  double heaviest = 0;
  double total_weight = 0;
  for (const Capacity& capacity : request.ranks) {
    heaviest = std::max(heaviest, capacity.weight);
    total_weight += capacity.weight;
  }
  for (int index = 0; index < plan.ranks; ++index) {
    RankForecast& rank = all.ranks.emplace_back();
    rank.rank = index;
    rank.rows = plan.rows(index).size();
    rank.block = block_of(plan, index);
    if (rank.block.rows == 0) continue;
    const Capacity& capacity = request.ranks[index];
    Rates own = rates;
    own.device_gflops *= capacity.weight / heaviest;
    const Cost cost = cost_of(plan, index, plan.seat(index), capacity.device_bytes, own);
    rank.host_bytes = std::llround(plan.host_bytes(index));
    rank.device_bytes = cost.device_bytes;
    rank.network_bytes = cost.network_bytes;
    rank.upload_bytes = cost.upload_bytes;
    rank.download_bytes = cost.download_bytes;
    rank.compute_seconds = cost.compute_seconds;
    if (cost.seconds <= all.seconds) continue;
    all.seconds = cost.seconds;
    all.bottleneck = cost.limit;
  }
  all.gflops = plan.shape.flops() / all.seconds / 1e9;
  all.scaling = {{plan.ranks, grid_text(plan.grid), all.seconds,
                  all.gflops / (rates.device_gflops * total_weight / heaviest), all.bottleneck}};
  return all;
}

/// This advice holds for row blocks.
void advise_on_network(Forecast& all, const Rates& rates) {
  const auto fullest = std::ranges::max_element(all.ranks, {}, &RankForecast::rows);
  if (all.nodes == 1 || fullest->rows >= all.rows_to_hide_network) return;
  const Index ranks = std::ssize(all.ranks);
  const Index m =
      round_up(divide_up(all.rows_to_hide_network * all.m, fullest->rows * ranks), 128) * ranks;
  const Index fewer = std::max(all.m / all.rows_to_hide_network, rates.ranks_per_node);
  all.notes.push_back(
      formatted("{} per rank cannot hide a network of {:g} GB/s, which takes {}. -m {} -n {} -k {} "
                "would on these ranks, and so would this product on at most {}",
                counted(fullest->rows, "row"), rates.network_gbs, all.rows_to_hide_network, m,
                all.n, all.k, counted(fewer, "rank")));
}

}  // namespace

Block block_of(const Plan& plan, int rank) {
  const auto [rows, columns] = in_entries(plan.block(rank), plan.complex);
  const Range depth = in_entries(Box{{}, plan.depth(rank)}, plan.complex).columns;
  if (rows.empty() || columns.empty() || depth.empty()) return {};
  return {rows.begin, rows.size(), columns.begin, columns.size(), depth.begin, depth.size()};
}

std::string idle_note(const Plan& plan) {
  std::vector<Index> idle;
  for (int rank = 0; rank < plan.ranks; ++rank) {
    if (plan.seat(rank) >= plan.grid.size()) idle.push_back(rank);
  }
  if (idle.empty()) return "";
  return formatted("the grid {} leaves {} of {} ranks idle: {}", grid_text(plan.grid), idle.size(),
                   plan.ranks, ranges_text(idle));
}

Forecast forecast(const PlanRequest& request) {
  const Plan plan = make_plan(request);
  Rates rates = request.rates;
  rates.network_gbs = rates.assumed_network_gbs();
  Forecast all = time_on_paper(request, plan, rates);
  if (const std::string idle = idle_note(plan); !idle.empty()) all.notes.push_back(idle);
  if (plan.grid.is_row_blocks()) advise_on_network(all, rates);
  if (request.precision == Precision::fp64 &&
      rates.fp32_gflops > weak_fp64_ratio * rates.device_gflops) {
    PlanRequest narrower = request;
    narrower.precision = Precision::fp32;
    narrower.rates.device_gflops = rates.fp32_gflops;
    const double seconds = forecast(narrower).seconds;
    all.notes.push_back(
        formatted("this device is weak in fp64: --precision fp32 would take {}, and save {}",
                  seconds_text(seconds), seconds_text(all.seconds - seconds)));
  }
  if (request.precision == Precision::fp64_emulated) {
    all.notes.emplace_back(
        "a trial product may be too small to be emulated, and the moduli depend on the data, so a "
        "large product can take little more than half of this time");
  }
  return all;
}

}  // namespace rowgemm
