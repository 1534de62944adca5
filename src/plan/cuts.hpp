#pragma once

#include <optional>
#include <span>

#include "model/error.hpp"
#include "plan/request.hpp"

namespace rowgemm {

/// The CPU kernels take this much of k at once.
constexpr Index layer_depth(Precision precision) {
  return stored_as(precision) == Precision::fp64 ? 384 : 512;
}

/// Why no cut of a product fits in some rank's memory.
struct Shortage {
  int rank = 0;
  double needed_bytes = 0;
  Index available_bytes = 0;
  const char* memory = "";
  const char* cure = "";

  Error error() const;
};

/// Cuts `plan` into passes, tiles and panels that suit its first ranks, whose capacities are
/// `ranks`. Tiles that it has already are only cut further.
std::optional<Shortage> cut_to_fit(Plan& plan, const PlanRequest& request,
                                   std::span<const Capacity> ranks);

}  // namespace rowgemm
