#pragma once

// Reads and writes lists of hosts as Slurm does, such as "gpu[001-004,017],login".

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// Throws if the list is malformed.
std::set<std::string> expand_hosts(std::string_view list);

std::string fold_hosts(const std::set<std::string>& hosts);

/// Whether two names can mean one host. They can if they differ only in case, or if one has more of
/// the domain, as node01.site.example has beside node01.
bool same_host(std::string_view one, std::string_view other);

/// Gives the name of the class that lists the host, or else of the class that takes the rest.
std::string class_of(const std::string& host, const std::vector<NodeClass>& classes);

/// Finds one name for each host, however it is spelt.
class HostNames {
 public:
  /// A host is known by the first of its names that was added.
  void add(const std::string& name);

  /// Whether any name that was added can mean this host.
  bool has(const std::string& name) const;

  /// Gives the name by which the host is known. Names stay apart where they cannot all mean one
  /// host, as with node01, node01.east and node01.west.
  std::string operator()(const std::string& name) const;

 private:
  const std::vector<std::string>& like(const std::string& name) const;

  std::map<std::string, std::vector<std::string>> names_;  ///< by the part before the first dot
};

}  // namespace rowgemm::accept
