#pragma once

#include "multiply/product.hpp"

namespace rowgemm {

/// One back end's attempts at a product.
struct Series {
  Backend& backend;
  Verifier verifier;
  std::vector<Attempt> attempts = {};
};

/// Collective. Gathers every rank's figures into one run. The first series is ours, and a second is
/// that of the vendor's library.
Run summarise(const Worker& worker, const Plan& plan, const ProductOptions& options,
              const std::vector<Series>& series);

}  // namespace rowgemm
