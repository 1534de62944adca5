#pragma once

// From what a caller gives to what the distributed multiply takes, refusing what does not fit.

#include "cluster/product.hpp"
#include "rowgemm/rowgemm.hpp"

namespace rowgemm::api {

struct Arguments {
  cluster::InPlace blocks;
  cluster::PlacementOptions placement;
  cluster::ProductOptions product;
};

/// Collective. The precision of `blocks` is that of their C++ type.
Arguments checked_arguments(const comm::Communicator& world, const cluster::InPlace& blocks,
                            const Settings& settings);

}  // namespace rowgemm::api
