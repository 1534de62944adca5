#pragma once

// How much the verification holds, which the plan must allow for.

#include "core/shape.hpp"

namespace rowgemm::cluster {

/// One entry is recomputed in every tile of C with this side.
constexpr Index sample_spacing = 128;

/// The most tiles that `length` rows or columns can touch.
constexpr Index most_samples(Index length) {
  return divide_up(length, sample_spacing) + 1;
}

/// Rows of B whose figures the ranks exchange at once.
constexpr Index verifier_chunk_rows(Index columns) {
  return std::clamp<Index>(mib / (most_samples(columns) + 2), 1, 4096);
}

constexpr double verifier_bytes(Shape block) {
  const auto across = static_cast<double>(most_samples(block.n));
  const auto chunk = static_cast<double>(std::min(block.k, verifier_chunk_rows(block.n)));
  return 8 * (2 * across * static_cast<double>(most_samples(block.m)) + chunk * (across + 4) +
              2 * static_cast<double>(2 * block.m + block.n + block.k));
}

}  // namespace rowgemm::cluster
