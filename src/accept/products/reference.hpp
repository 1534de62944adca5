#pragma once

// The host works out its own answer, from operands that it generates itself. It uses the model of
// the device's tensor cores if there is one, and otherwise the FMA chain.

#include <optional>

#include "accept/products/problem.hpp"
#include "model/acceptance/evidence.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::accept {

/// The tiles whose checksums differ, or that hold a NaN or an infinity, which no product here does.
std::vector<Index> suspect_tiles(const std::vector<TileSum>& sums,
                                 const std::vector<TileSum>& others);

/// The tiles of `c`, on the device, in which any of 16 entries that `draw_key` picks is wrong.
std::vector<Index> sample_tiles(const Problem& problem, Backend& backend, ConstView c,
                                std::uint64_t draw_key);

/// Counts the entries that differ into `incident`, and describes the first. Both views hold the
/// part `box` of a larger matrix.
void compare_bits(ConstView found, ConstView expected, const Box& box, Incident& incident);

HostMatrix fetch(Backend& backend, ConstView matrix);

/// Recomputes `tiles`, as many as a few seconds allow, on two threads that must agree, and says
/// what is wrong in `c` or its `sums`. It returns nothing if they are right.
std::optional<Incident> recompute(const Problem& problem, Backend& backend, ConstView c,
                                  const std::vector<TileSum>& sums,
                                  const std::vector<Index>& tiles);

}  // namespace rowgemm::accept
