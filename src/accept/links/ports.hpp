#pragma once

#include <deque>

#include "accept/request.hpp"
#include "accept/tested_device.hpp"
#include "multiply/placement.hpp"
#include "platform/ports.hpp"

namespace rowgemm::accept {

/// A network port that this rank reads and drives.
struct Adapter {
  platform::Port port;
  TestedDevice device;
  bool beside_gpu = false;  ///< it shares a PCIe switch with the rank's GPU

  void record_state();
};

/// Describes a port of the rank whose first device is `driver`.
DeviceFacts describe_port(const platform::Port& port, const DeviceFacts& driver);

/// All ranks call this together, after the census. It adds the nodes' ports to the devices of each
/// rank's `evidence`, and returns those that are nearest to this rank's GPU. A node's first rank
/// takes the rest. Ports are listed only if a class expects some, or if they can be tested.
std::deque<Adapter> list_adapters(const comm::Communicator& world, const Placement& placement,
                                  const TestedDevice& first, Evidence& evidence);

}  // namespace rowgemm::accept
