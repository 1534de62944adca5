#pragma once

// The evidence of made-up machines.

#include "accept/checks/table.hpp"
#include "accept/judge/judge.hpp"
#include "accept/signoff/history.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {

/// Three measurements in a row.
inline void set_rate(Evidence& evidence, Index device, double gflops) {
  std::erase_if(evidence.measurements,
                [&](const Measurement& each) { return each.device == device; });
  evidence.measurements.insert(evidence.measurements.end(), 3,
                               {device, "compute", "gpu-fp64-gflops", gflops});
}

/// A finished, healthy run on nodes n`first` and on, with a GPU of 100 GFLOP/s each.
inline Evidence fleet(Index nodes, Index first = 0) {
  Evidence evidence;
  describe_checks(evidence);
  evidence.terms.run = "made up";
  evidence.terms.checks = {"compute", "memory", "link", "network"};
  evidence.terms.precisions = {"fp64"};
  evidence.terms.finished = true;
  for (Index rank = 0; rank < nodes; ++rank) {
    NodeFacts& node = evidence.nodes.emplace_back();
    DeviceFacts& gpu = evidence.devices.emplace_back();
    node.host = gpu.host = formatted("n{}", first + rank);
    node.rank = gpu.rank = rank;
    gpu.id = formatted("GPU-{}", first + rank);
    gpu.gpu = true;
    gpu.model = gpu.group = "H100";
    for (const std::string& check : evidence.terms.checks)
      evidence.tallies.push_back({rank, check, 1});
    set_rate(evidence, rank, 100);
  }
  return evidence;
}

/// The judged run, as a file that is named after its time. Unless the evidence says otherwise,
/// it has taken all of its `seconds`, and overlaps no run of another time.
inline StoredRun stored(Evidence evidence, const std::string& time, double seconds) {
  evidence.terms.duration_seconds = seconds;
  if (evidence.terms.started_seconds == 0)
    evidence.terms.started_seconds = 1e6 * (1 + std::strtod(time.c_str(), nullptr));
  for (Measurement& each : evidence.measurements) each.time = each.time > 0 ? each.time : seconds;
  Results results;
  results.time = time;
  results.acceptance = std::make_shared<Evidence>(evidence);
  adopt(results, judge(evidence));
  return {time + ".h5", results};
}

/// "slow n3", or "wrong " for a ruling that names no host.
inline std::vector<std::string> summary(const std::vector<Ruling>& rulings) {
  std::vector<std::string> lines;
  for (const Ruling& each : rulings) {
    if (each.verdict != Verdict::pass)
      lines.push_back(formatted("{} {}", name_of(each.verdict), each.host));
  }
  return lines;
}

}  // namespace rowgemm::accept
