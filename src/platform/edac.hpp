#pragma once

#include <string>
#include <vector>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::platform {

/// Reads the errors that Linux's EDAC drivers have counted in the host's memory, in all and for
/// each module. It gives nothing without such a driver. `root` is where /sys is.
std::vector<Reading> memory_errors(const std::string& root = "");

}  // namespace rowgemm::platform
