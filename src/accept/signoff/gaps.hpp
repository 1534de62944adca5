#pragma once

#include <map>
#include <set>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// What several runs leave untested. What one run lists for a node stays, unless another run
/// finished on that node, looked into the matter, and does not list it.
class Gaps {
 public:
  void enter(const Evidence& run);

  /// Devices that had too few peers in their own runs may have enough once all runs are pooled, and
  /// `pooled` is what remains then. The rates of links are never pooled.
  void keep_speeds_among(const std::vector<Gap>& pooled, const Evidence& table);

  /// Gives the gaps that remain on one host, or on all hosts if `only_host` is empty.
  std::vector<Gap> open(const std::string& only_host) const;

 private:
  /// One finished run on one node. Gaps are kept here without their host.
  struct Visit {
    std::set<Gap> listed;
    std::set<std::string> topics;  ///< the parts that it tested and the quantities it measured
  };
  struct Node {
    std::set<Gap> listed;  ///< by any run
    std::vector<Visit> visits;
    std::set<std::string> precisions;
  };

  std::map<std::string, Node> nodes_;
  std::set<Gap> general_;  ///< what runs list without naming a host
};

}  // namespace rowgemm::accept
