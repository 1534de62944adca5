#pragma once

// How much the verification holds, which the plan must allow for.

#include "model/precision.hpp"

namespace rowgemm {

/// One entry is recomputed in every tile of C with this side. A sample that is held only to a
/// tensor core's bound can miss a wrong tile by chance, so narrow precisions take four times as
/// many.
constexpr Index sample_spacing(Precision precision) {
  return is_narrow(precision) ? 64 : 128;
}

/// The most tiles that `length` rows or columns can touch.
constexpr Index most_samples(Index length, Precision precision) {
  return divide_up(length, sample_spacing(precision)) + 1;
}

/// The steps of k whose figures the ranks exchange at once. They all have the same.
constexpr Index verifier_chunk(Index longest_side, Precision precision) {
  return round_up(std::clamp<Index>(mib / 2 / most_samples(longest_side, precision), 32, 4096),
                  sum_grain(precision));
}

constexpr double verifier_bytes(Shape task, Index column_groups, Precision precision) {
  const double across = real(most_samples(task.n, precision));
  const double down = real(most_samples(task.m, precision));
  const double chunk = real(std::min(task.k, verifier_chunk(std::max(task.m, task.n), precision)));
  const double per_sample = is_narrow(precision) ? 7 : 4;
  // A message is held twice while it is added in.
  return 8 *
         (per_sample * across * down + 2 * chunk * (across + down + 2 * real(column_groups + 1)) +
          2 * real(4 * task.m + task.n + task.k));
}

}  // namespace rowgemm
