#pragma once

// What Linux says of a node's network ports. `root` is where /sys is.

#include <filesystem>
#include <string>
#include <vector>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::platform {

struct Port {
  std::string name;   ///< such as "eth1" or "mlx5_3", or "mlx4_0:2" for an adapter's second port
  std::string model;  ///< its kind of link, with its PCI vendor and device if it has those
  bool rdma = false;
  std::filesystem::path folder;
  std::filesystem::path device;  ///< its place in the tree of devices; empty for a virtual port
};

/// Lists the InfiniBand and Ethernet ports by name, whether or not they are up. A port that can do
/// RDMA is listed once, under the name that it has there. Loopback and bridges are left out.
std::vector<Port> find_ports(const std::string& root = "");

/// InfiniBand's counters of errors stop when they are full. A state then has this in their place.
constexpr Index full_counter = Index{1} << 60;

/// Reads all but the state's device and time.
PortState read_port(const Port& port);

/// Counts the PCI bridges that lie above both the port and another PCI device. Traffic between two
/// devices that share one does not pass through the CPU.
Index shared_bridges(const Port& port, const std::string& pci_address,
                     const std::string& root = "");

/// Processes get the same text if they see the same ports, and only then.
std::string network_namespace();

}  // namespace rowgemm::platform
