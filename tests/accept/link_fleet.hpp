#pragma once

// Machines whose adapters exist only as rates. They are measured on the program's own schedule.

#include <functional>
#include <random>

#include "accept/fleet.hpp"
#include "accept/links/schedule.hpp"

namespace rowgemm::accept {

class LinkFleet {
 public:
  static constexpr double nominal_gbs = 48;

  /// The adapters' rates are spread evenly over ±4%.
  LinkFleet(Index nodes, Index rails, std::uint64_t seed)
      : nodes_(nodes), rails_(rails), random_(seed) {
    describe_checks(evidence);
    evidence.terms.checks = {"adapters"};
    evidence.terms.finished = true;
    for (Index node = 0; node < nodes; ++node) {
      NodeFacts& facts = evidence.nodes.emplace_back();
      facts.host = formatted("n{}", node);
      facts.rank = node;
      facts.ports_listed = true;
      for (Index rail = 0; rail < rails; ++rail) {
        evidence.ports.push_back({.device = std::ssize(evidence.devices), .up = true, .gbs = 50});
        DeviceFacts& adapter = evidence.devices.emplace_back();
        adapter.host = facts.host;
        adapter.rank = node;
        adapter.group = adapter.adapter = formatted("ib{}", rail);
        adapter.id = adapter.host + "/" + adapter.adapter;
        gbs.push_back(nominal_gbs * std::uniform_real_distribution(0.96, 1.04)(random_));
      }
    }
  }

  Index adapter(Index node, Index rail) const { return node * rails_ + rail; }

  /// Each window has 1% of noise, and one in ten runs at half the rate.
  Evidence& measure(Index most_shifted = few_rounds) {
    for (Index rail = 0; rail < rails_; ++rail) {
      std::vector<Index> ends(nodes_);
      for (Index node = 0; node < nodes_; ++node) ends[node] = adapter(node, rail);
      Schedule schedule(evidence, ends, most_shifted);
      for (Round round = schedule.next({}); !round.empty(); ++rounds) {
        const std::vector<Measurement> measured = play(round, rail);
        evidence.measurements.insert(evidence.measurements.end(), measured.begin(), measured.end());
        round = schedule.next(measured);
      }
      for (const Index end : ends) evidence.tallies.push_back({end, "adapters", 1});
    }
    return evidence;
  }

  Evidence evidence;
  std::vector<double> gbs;  ///< by device
  /// What the path from one node to another can carry in a round.
  std::function<double(Index from, Index to, const Round&)> path = [](Index, Index, const Round&) {
    return 2 * nominal_gbs;
  };
  double busy = 0;  ///< other work takes up to this share from each window
  Index rounds = 0;

 private:
  std::vector<Measurement> play(const Round& round, Index rail) {
    std::vector<Measurement> measured;
    for (Index node = 0; node < nodes_; ++node) {
      if (round[node] < 0) continue;
      const Index from = adapter(node, rail);
      const Index to = adapter(round[node], rail);
      const double rate = std::min({gbs[from], gbs[to], path(node, round[node], round)});
      for (Index window = 0; window < least_windows; ++window) {
        const double value = rate * noise_(random_) * (random_() % 10 == 0 ? 0.5 : 1) *
                             (1 - busy * std::generate_canonical<double, 32>(random_));
        measured.push_back({from, "adapters", "adapter-send-gbs", value, 0, to});
        measured.push_back({to, "adapters", "adapter-receive-gbs", value, 0, from});
        measured.push_back({from, "adapters", "adapter-latency-us", 2 * noise_(random_), 0, to});
      }
    }
    return measured;
  }

  Index nodes_;
  Index rails_;
  std::mt19937_64 random_;
  std::normal_distribution<double> noise_{1, 0.01};
};

/// "slow n3 ib1" for each blamed part, and "slow  " for findings that blame no node.
inline std::set<std::string> named_parts(const Evidence& evidence) {
  std::set<std::string> named;
  for (const Ruling& each : judge(evidence).rulings) {
    if (each.verdict != Verdict::pass)
      named.insert(formatted("{} {} {}", name_of(each.verdict), each.host, each.part));
  }
  return named;
}

}  // namespace rowgemm::accept
