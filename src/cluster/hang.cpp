#include "cluster/hang.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace rowgemm::cluster {
namespace {

Finding hang_of(const Vitals& vitals, Index rank) {
  if (vitals.silent_seconds > vitals.stuck_seconds) {
    return {Verdict::failed, "watchdog", rank, vitals.host,
            formatted("silent for {}, last heard in phase {}", seconds_text(vitals.silent_seconds),
                      vitals.phase)};
  }
  const std::string stuck =
      formatted("no progress for {} in phase {}", seconds_text(vitals.stuck_seconds), vitals.phase);
  if (vitals.phase == "read" || vitals.phase == "write" || vitals.phase == "storage") {
    return {Verdict::invalid, "watchdog", -1, "",
            formatted("the file system does not answer rank {} on {}: {}. If it is only slow, "
                      "raise --timeout",
                      rank, vitals.host, stuck)};
  }
  return {Verdict::failed, "watchdog", rank, vitals.host,
          vitals.device.empty() ? stuck : stuck + " on " + vitals.device};
}

Finding deadlock_of(const std::vector<Vitals>& ranks, double limit_seconds) {
  std::map<std::string, std::vector<Index>> by_phase;
  for (Index rank = 0; rank < std::ssize(ranks); ++rank)
    by_phase[ranks[rank].phase].push_back(rank);
  std::vector<std::string> parts;
  parts.reserve(by_phase.size());
  for (const auto& [phase, members] : by_phase) {
    parts.push_back(formatted("{} in phase {}", ranges_text(members), phase));
  }
  return {Verdict::failed, "watchdog", -1, "",
          formatted("every rank has waited {} for a message, so suspect the network: ranks {}",
                    seconds_text(limit_seconds), joined(parts, "; "))};
}

}  // namespace

std::vector<Finding> find_hang(const std::vector<Vitals>& ranks, double limit_seconds) {
  const auto lifeless = [](const Vitals& vitals, double seconds) {
    return std::max(vitals.silent_seconds, vitals.stuck_seconds) >= seconds;
  };
  const auto any = [&](const auto& holds) {
    return std::any_of(ranks.begin(), ranks.end(), holds);
  };
  const bool all_idle = !any([&](const Vitals& each) { return each.idle_seconds < limit_seconds; });
  if (!all_idle && !any([&](const Vitals& each) { return lifeless(each, limit_seconds); }))
    return {};

  // The ranks of a node that dies are last heard a heartbeat or two apart.
  std::vector<Finding> findings;
  for (Index rank = 0; rank < std::ssize(ranks); ++rank) {
    if (lifeless(ranks[rank], 0.75 * limit_seconds)) findings.push_back(hang_of(ranks[rank], rank));
  }
  if (findings.empty()) findings.push_back(deadlock_of(ranks, limit_seconds));
  return findings;
}

}  // namespace rowgemm::cluster
