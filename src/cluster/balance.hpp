#pragma once

#include <string>
#include <vector>

#include "cluster/placement.hpp"

namespace rowgemm::cluster {

/// Reads --balance: nothing for "auto", else one weight per rank.
std::vector<double> parse_balance(const std::string& text, Index ranks);

/// The speeds, with 0 for ranks that would only slow a product of `m` rows.
std::vector<double> drop_laggards(std::vector<double> speeds, Index m);

/// Collective. Equal weights if the ranks are all of one kind or the product is tiny. Otherwise
/// each rank times a short multiply within `spare_bytes`, all at once, and gets its kind's median.
std::vector<double> measure_weights(const comm::Communicator& world, const Placement& placement,
                                    Backend& backend, Shape shape, Precision precision,
                                    Index spare_bytes);

}  // namespace rowgemm::cluster
