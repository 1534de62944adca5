#pragma once

#include "simulated/node.hpp"

namespace rowgemm::simulated {

double bytes_per_second_between(const Gpu& one, const Gpu& other);

/// Flips a bit of what has just travelled between two GPUs, if their link has that fault.
void damage_between(const Gpu& one, const Gpu& other, std::byte* data, Index bytes);

}  // namespace rowgemm::simulated
