#pragma once

#include <functional>

#include "model/backend.hpp"
#include "multiply/panels/exchange.hpp"

namespace rowgemm {

/// Is told how much of an attempt is done, from 0 to 1.
using Progress = std::function<void(double fraction)>;

/// One rank's part in a distributed product.
struct Product {
  const comm::Communicator& world;
  const Plan& plan;
  Index device_bytes;  ///< the most memory to take on the GPU
  Blocks blocks;
  bool expanded_b = plan.complex;  ///< as `Workload` means it
  Wire wire{world};
  Exchange exchange{wire, plan};
};

/// Collective. Computes C once, from operands in host memory, and then verifies and writes it.
/// Whoever keeps the returned workspace spares the next product its allocation.
Lease multiply(Product& product, Backend& backend, Attempt& attempt, const Progress& progress);

}  // namespace rowgemm
