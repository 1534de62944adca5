#pragma once

// Follows the machine's hardware from run to run, and records what each part has been through.

#include <map>
#include <optional>
#include <set>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// Names the place of a GPU in its node. Instances of one GPU share its address, so each of them
/// has a place of its own, which no other can take.
inline std::string seat_of(const DeviceFacts& gpu) {
  return gpu.id.starts_with("MIG-") ? gpu.id : gpu.pci_address;
}

struct Inventory {
  /// The time for which one finished run tested a node.
  struct Load {
    double start = 0;  ///< in seconds since 1970
    double seconds = 0;
    Index gpus = -1;  ///< how many it loaded, or -1 if it ran no check of devices

    auto operator<=>(const Load&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  struct Node {
    NodeFacts facts;                           ///< from its latest run
    std::vector<DeviceFacts> shown;            ///< the GPUs that its latest run saw
    std::map<std::string, std::string> seats;  ///< the id of the GPU last seen in each place
    std::vector<std::string> repairs;          ///< a sentence on each GPU that was replaced
    /// Pairs a GPU's id, or an empty text for the rest of the node, with each check, precision and
    /// quantity that a finished run has tested on it.
    std::set<std::pair<std::string, std::string>> tested;
    std::set<Load> loads;  ///< the earliest first

    /// Names a device of this `part` on which `topic` was never tested, if there is one. The name
    /// is empty if it is the node itself that lacks the test.
    std::optional<std::string> untested(const std::string& topic, const std::string& part) const;
    /// Gives the time during which any run tested the node. With `of_devices`, only the runs count
    /// that loaded its devices, including as many GPUs as it now has.
    double loaded_seconds(bool of_devices) const;
    /// Whether the node may have this many GPUs, of which its latest run was given only some.
    bool may_hide(Index gpus) const;
  };

  std::map<std::string, Node> nodes;
  /// Maps the id of each GPU that has left the machine to that of the one which took its place.
  std::map<std::string, std::string> replaced;
  std::map<std::string, DeviceFacts> last_seen;  ///< each GPU, by its id

  /// Runs must come in the order in which they were made.
  void enter(const std::string& file, const Evidence& run);

 private:
  void seat_gpus(const std::string& file, const Evidence& run);
  void credit_tests(const Evidence& run);
  void credit_time(const Evidence& run);
};

}  // namespace rowgemm::accept
