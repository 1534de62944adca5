#pragma once

#include <algorithm>

#include "model/acceptance/evidence.hpp"
#include "model/precision.hpp"

namespace rowgemm::accept {

/// Lists the precisions that accept tests, which are those that a unit of the hardware computes in.
inline std::vector<std::string> precision_names() {
  std::vector<std::string> names = rowgemm::precision_names();
  std::erase(names, name_of(Precision::fp64_emulated));
  return names;
}

inline bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// What the user asks of an acceptance run, beyond where its ranks compute.
struct Request {
  Terms terms;
  std::vector<NodeClass> classes;
  std::vector<Reference> floors;
  std::string baseline;  ///< a file
  std::string host_cores =
      "after";               ///< when the cores are loaded: after the GPUs, together, or off
  double host_share = 0.02;  ///< of the host's free memory
  Index size = 0;            ///< 0 to suit each device
  bool simulated_clock = false;

  static void fields(auto& self, auto&& visit) {
    visit("terms", self.terms);
    visit("classes", self.classes);
    visit("floors", self.floors);
    visit("baseline", self.baseline);
    visit("host_cores", self.host_cores);
    visit("host_share", self.host_share, "1");
    visit("size", self.size, "1");
    visit("simulated_clock", self.simulated_clock);
  }
};

}  // namespace rowgemm::accept
