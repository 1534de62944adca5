#pragma once

#include <optional>

#include "faults/faults.hpp"
#include "multiply/placement.hpp"

namespace rowgemm {

/// One rank, ready to compute.
struct Worker {
  /// Collective. Starts the back end, and with `compare` the vendor's library beside it.
  Worker(const comm::Communicator& ranks, Placement where, bool compare = false,
         const std::optional<Fault>& fault = {});

  /// Sets `device_bytes` from what is free now.
  void measure_device_memory();

  const comm::Communicator& world;
  Placement placement;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Backend> peer;
  Index host_bytes = 0;    ///< left for matrices and panels
  Index device_bytes = 0;  ///< likewise, or 0 on the CPU
};

}  // namespace rowgemm
