#pragma once

// The findings that are still open in a sign-off, and their history.

#include <map>
#include <set>

#include "accept/signoff/history.hpp"
#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

struct Failure {
  Ruling ruling;
  const StoredRun* run;

  const Evidence& evidence() const { return *run->second.acceptance; }
  /// Gives the ruling with `lead` and the name of the run's file before its sentences.
  Ruling cited(const std::string& lead = {}) const;
  /// Wrong bits that blame no node may have come from any node of the run.
  std::set<std::string> hosts() const;
};

/// Where one check of one node stands.
struct Status {
  const StoredRun* passed = nullptr;
  std::vector<Failure> open;
  std::vector<std::string> history;

  void tell(const std::string& event);
};

/// By host and check. Findings that blame no node are kept under an empty host.
using Statuses = std::map<std::pair<std::string, std::string>, Status>;

/// Leaves a check of a node incomplete until the node has repeated `run`.
void owe(Statuses& statuses, const std::string& host, const std::string& check,
         const StoredRun& run, const std::string& why);

/// No node has passed a check while a fault that may be its own is open. `table` lists the checks.
void spread_doubts(Statuses& statuses, const Evidence& table);

/// Closes each open finding of wrong bits whose hosts all have a reason, and throws if a reason
/// closes nothing. It returns the passes that take their place, on `only_host` if that is given.
std::vector<Ruling> waive_wrong_bits(Statuses& statuses,
                                     const std::map<std::string, std::string>& reasons,
                                     const std::string& only_host);

}  // namespace rowgemm::accept
