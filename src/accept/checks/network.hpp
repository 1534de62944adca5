#pragma once

#include "accept/tested_device.hpp"

namespace rowgemm::accept {

/// Given each rank's host, lists the ranks that exchange messages. They are the first rank of each
/// node, or all ranks if there is only one node.
std::vector<int> endpoints_of(const std::vector<std::string>& hosts);

/// Turns a finding of the distributed multiply into an incident of `device`. A damaged broadcast
/// blames no device.
Incident incident_in_multiply(const Finding& finding, Index device);

}  // namespace rowgemm::accept
