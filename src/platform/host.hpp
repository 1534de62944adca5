#pragma once

// What Linux says about this process and its node.

#include <string>
#include <string_view>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm::platform {

/// Physical cores, ascending, each named by the lowest of its hardware threads.
using Cores = std::vector<Index>;

std::string model_name();

/// The cores in this process's affinity mask.
Cores cores_in_mask();

/// The cores that its cgroup would let it use, whatever the launcher bound it to.
Cores cores_allowed();

/// The cores on a PCI device's own NUMA node, or none if that is unknown.
Cores cores_near(const std::string& pci_address);

/// Keeps this rank's threads on these cores of its mask. Memory that they
/// touch first then lies near them too.
void confine_to(const Cores& cores);

/// Reads a list such as "0-3,8".
std::vector<Index> parse_cpu_list(std::string_view list);

/// What can still be allocated: the least that the node, this process's cgroup and that cgroup's
/// parents leave. Page cache counts as free. `root` is where /proc and /sys are.
Index available_memory_bytes(const std::string& root = "");

/// All of the host's own memory. Neither of these two counts GPU memory that Linux manages.
Index installed_memory_bytes(const std::string& root = "");

/// How many cores' worth of time this process's cgroup and its parents allow, which is infinite if
/// none of them has a quota.
double cpu_quota(const std::string& root = "");

Index resident_bytes();
Index peak_resident_bytes();

/// Counts the times that this thread has had to give its core to another.
Index preemptions();

}  // namespace rowgemm::platform
