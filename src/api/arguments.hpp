#pragma once

// Turns a caller's arguments into those of the distributed multiply, and refuses bad ones.

#include "multiply/product.hpp"
#include "rowgemm/rowgemm.hpp"

namespace rowgemm::api {

struct Arguments {
  InPlace blocks;
  PlacementOptions placement;
  ProductOptions product;
};

/// Returns the precision that the settings name, if any.
std::optional<Precision> checked_settings(const Settings& settings);
/// Collective.
void require_same_settings(const comm::Communicator& world, std::string_view precision,
                           std::string_view verify);
PlacementOptions placement_of(const Settings& settings);

/// Refuses a C that shares memory with A or B.
void require_apart(ConstView c, ConstView a, ConstView b);

/// Collective. The precision of `blocks` is that of their C++ type.
Arguments checked_arguments(const comm::Communicator& world, const InPlace& blocks,
                            const Settings& settings);

}  // namespace rowgemm::api
