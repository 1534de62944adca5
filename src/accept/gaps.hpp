#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/evidence.hpp"

namespace rowgemm::accept {

/// What several runs leave untested. A node keeps what every run on it left.
class Gaps {
 public:
  using Sets = std::map<std::string, std::set<std::string>>;

  /// `without_storage` are those of its hosts on which no run so far has tested storage.
  void enter(const Evidence& run, const std::set<std::string>& without_storage);

  /// Devices that had too few peers in their own runs may have enough in `pool`. Networks do not.
  void compare_speeds(const Evidence& pool);

  /// Of one host, or of all if that is empty. `hosts_of` starts with the checks that never ran.
  std::vector<std::string> lines(Sets hosts_of, const std::string& only_host) const;

 private:
  Sets by_host_;              ///< an empty host stands for all
  std::string out_of_reach_;  ///< as the run with the most precisions put it
};

}  // namespace rowgemm::accept
