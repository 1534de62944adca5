#include "multiply/summary.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "model/bits/checksum.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"
#include "multiply/routes.hpp"
#include "plan/cost.hpp"
#include "plan/forecast.hpp"

namespace rowgemm {
namespace {

std::optional<Draw> mean_of(const std::vector<Draw>& readings) {
  if (readings.empty()) return {};
  Draw mean;
  for (const Draw& each : readings) {
    mean.clock_mhz += each.clock_mhz / static_cast<double>(readings.size());
    mean.power_watts += each.power_watts / static_cast<double>(readings.size());
  }
  return mean;
}

/// The mean over the GPUs of each one's mean.
std::optional<Draw> mean_draw(const comm::Communicator& world, const Series& series) {
  std::vector<Draw> own;
  for (const Attempt& each : series.attempts)
    own.insert(own.end(), each.draws.begin(), each.draws.end());
  std::vector<Draw> all;
  for (const std::optional<Draw>& each : world.gather(mean_of(own))) {
    if (each) all.push_back(*each);
  }
  return mean_of(all);
}

std::vector<Route> routes_of(const Worker& worker, const Series& series, Shape own) {
  std::vector<Route> routes;
  for (const Attempt& attempt : series.attempts) {
    for (const Route& route : attempt.routes) add_route(routes, route);
  }
  if (!routes.empty()) return routes;
  return {{0, worker.placement.gpu ? "the back end does not emulate" : "CPUs do not emulate",
           own.flops()}};
}

/// Joins the distinct names that the ranks give. A rank without rows gives none.
std::string distinct_names(const comm::Communicator& world, const std::string& name) {
  std::set<std::string> names;
  for (const std::string& each : world.gather(name)) {
    if (!each.empty()) names.insert(each);
  }
  return joined({names.begin(), names.end()}, "+");
}

/// Adds the phases of a series to `timings`, and returns the median of the slowest rank's times.
double record_times(const comm::Communicator& world, const Series& series,
                    const std::string& prefix, Timings& timings) {
  std::vector<PhaseSeconds> own;
  for (const Attempt& attempt : series.attempts) own.push_back(attempt.seconds);
  const std::vector<std::vector<PhaseSeconds>> by_rank = world.gather(own);
  std::vector<double> slowest(own.size());
  for (std::size_t phase = 0; phase < phase_names.size(); ++phase) {
    PhaseTimes times{prefix + phase_names[phase], std::vector<std::vector<double>>(own.size())};
    for (const std::vector<PhaseSeconds>& rank : by_rank) {
      for (std::size_t repeat = 0; repeat < own.size(); ++repeat) {
        times.seconds[repeat].push_back(rank[repeat].seconds[phase]);
        slowest[repeat] = std::max(slowest[repeat], rank[repeat][Phase::multiply]);
      }
    }
    timings.push_back(std::move(times));
  }
  return world.broadcast(std::max(median(slowest), 1e-9));
}

Verification verification_of(const comm::Communicator& world, const Plan& plan,
                             const std::string& mode, const Series& series) {
  const VerifierTally& tally = series.verifier.tally();
  Verification total;
  total.mode = mode;
  total.exact = world.max(series.verifier.exact() ? 0 : 1) == 0;
  total.samples = world.sum(tally.samples);
  total.rows_unchecked =
      divide_up(world.sum(tally.rows_unchecked), plan.column_parts * plan.busy_groups().columns);
  total.could_escape = std::ranges::max(world.all_gather(tally.could_escape));
  if (mode == "off" || total.rows_unchecked >= plan.shape.m) {
    total.could_escape = std::numeric_limits<double>::infinity();
  }
  total.products = mode == "off" ? 0 : std::ssize(series.attempts);
  return total;
}

/// Collective. Gives the root the forecast of the run, at the rate that its kernels had in it.
Expected expected_of(const Worker& worker, const Plan& plan, const ProductOptions& options,
                     const Run& run) {
  const std::vector<Index> device_bytes = worker.world.gather(worker.device_bytes);
  Rates rates{.network_gbs = options.network_gbs,
              .ranks_per_node = worker.placement.ranks_per_node};
  rates.network_gbs = rates.assumed_network_gbs();
  Expected expected;
  for (const Share& share : run.ranks) {
    const auto rank = static_cast<int>(share.rank);
    if (share.block.rows == 0) continue;
    rates.device_gflops = in_numbers(share.block.shape(), plan.complex).flops() /
                          std::max(1e-9, phase_seconds(run, "compute", rank)) / 1e9;
    const Cost cost = cost_of(plan, rank, plan.seat(rank), device_bytes[rank], rates);
    if (cost.seconds > expected.seconds) {
      expected = {cost.seconds, rates.device_gflops, rates.network_gbs, cost.limit};
    }
  }
  return expected;
}

}  // namespace

Run summarise(const Worker& worker, const Plan& plan, const ProductOptions& options,
              const std::vector<Series>& series) {
  const comm::Communicator& world = worker.world;
  const Series& ours = series.front();
  const Range rows = plan.rows(world.rank());
  const Block block = block_of(plan, world.rank());
  const bool idle = block.rows == 0;
  const std::string& backend = worker.placement.self.backend;
  Run run;
  run.m = plan.shape.m;
  run.n = plan.shape.n / parts_of(plan.complex);
  run.k = plan.shape.k / parts_of(plan.complex);
  run.precision = name_of(plan.precision, plan.complex);
  run.emulated = plan.precision == Precision::fp64_emulated;
  if (run.emulated) {
    run.routes = merge_routes(world.gather(routes_of(worker, ours, block.shape())),
                              world.gather(block.shape().flops()));
  }
  run.grid = grid_text(plan.grid);
  run.passes = plan.passes();
  run.checksum = checksum_text(world.sum(ours.attempts.front().checksum));
  run.seconds = record_times(world, ours, "", run.timings);
  run.gflops = plan.shape.flops() / run.seconds / 1e9;
  run.startup_seconds = std::ranges::max(world.all_gather(worker.placement.startup_seconds));
  run.draw = mean_draw(world, ours);
  run.verification = verification_of(world, plan, options.verify, ours);
  const KernelGrid grid = idle ? KernelGrid{} : ours.attempts.back().grid;
  run.ranks = world.gather(Share{world.rank(), backend, ours.backend.traits(plan.precision).kernel,
                                 rows.begin, rows.size(), grid.blocks, grid.threads_per_block,
                                 platform::peak_resident_bytes(), block});
  if (!options.resident) run.forecast = expected_of(worker, plan, options, run);
  run.backend = distinct_names(world, idle ? "" : backend);
  if (series.size() > 1) {
    const Series& theirs = series.back();
    Peer& peer = run.peer.emplace();
    peer.name = distinct_names(world, idle ? "" : theirs.backend.traits(plan.precision).kernel);
    peer.seconds = record_times(world, theirs, "peer_", run.timings);
    peer.gflops = plan.shape.flops() / peer.seconds / 1e9;
    peer.ratio = run.gflops / peer.gflops;
    peer.draw = mean_draw(world, theirs);
  }
  return run;
}

}  // namespace rowgemm
