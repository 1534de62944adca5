#pragma once

// What the environment says of the simulated node. docs/simulation.md describes the variables.

#include <optional>
#include <string>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm::simulated {

enum class FaultKind {
  wrong_bits,
  slow,
  hang,
  xid,
  ecc,
  falls_off,
  lost,
  no_permission,
  no_driver,
  no_fabric_manager,
  hidden,
  needs_reset,
  narrow_link,
  hot,
  blips,
  busy,
  cached,
  slow_nvlink,
  corrupt_nvlink,
  nvlink_down,
  nvlink_errors,
  no_peer_access,
  no_nccl,
  not_in_fabric,
  remap_pending,
  sram,
  pcie_replays,
  power_limit
};

struct Fault {
  static constexpr Index whole_node = -1;
  static constexpr Index any_peer = -1;

  FaultKind kind;
  Index gpu = whole_node;
  Index code = 62;  ///< of an Xid. This one says that a microcontroller in the GPU has halted.
  Index peer = any_peer;  ///< the other end of a faulty NVLink
};

/// What NVML says of a healthy GPU of one model.
struct Model {
  std::string_view name;
  unsigned pcie_generation;
  unsigned pcie_width;  ///< where 16 is said to be possible
  int nvlinks = 0;      ///< which all lead to switches
};

struct Settings {
  std::string node_name;
  Index gpus = 0;
  Model model{"H100", 5, 16, 18};
  bool mig = false;          ///< each GPU is one MIG instance
  std::vector<Index> cores;  ///< this process's, on a DGX A100; none to use the host's real ones
  /// `accept` sizes its products by the memory, so this keeps them small. Its link check needs 64.
  Index memory_bytes = 80 * mib;
  std::vector<Fault> faults;  ///< only those of this node
};

/// Throws if a variable has a bad value.
Settings read_settings();

/// The positions in `uuids` that a value of CUDA_VISIBLE_DEVICES chooses, in its order. The list
/// ends before the first entry that names no single GPU. Naming a GPU twice gives no list at all.
std::optional<std::vector<Index>> choose_visible(const std::vector<std::string>& uuids,
                                                 const std::string& value);

}  // namespace rowgemm::simulated
