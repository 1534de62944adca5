#pragma once

#include <array>

#include "multiply/product.hpp"

namespace rowgemm {

/// Collective. Verifies this rank's block of a general product's chains, and throws on all ranks if
/// any are wrong. The strips that the verifier reads are fetched anew, a part of k at a time.
/// `holdings` are those of the left operand and of the right one.
void check_chains(const Product& product, const Worker& worker, const Arrangement& arrangement,
                  const std::array<Holding, 2>& holdings, ConstView chains);

}  // namespace rowgemm
