#pragma once

// Decides who meets whom. This is pure, so it is tested on fleets that exist only as figures.

#include <vector>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

/// Gives each end's partner, or -1 if it sits the round out. Ends are named by their places.
using Round = std::vector<Index>;

/// This many rounds give every end the three partners that it takes to tell it from any of them.
constexpr Index few_rounds = 4;

/// Pairs ends at distances that grow in equal ratios, from neighbours to half the list. No pair
/// meets twice, so few ends may get fewer than `most` rounds.
std::vector<Round> shifted_rounds(Index ends, Index most);

/// The shifted rounds come first. Then whatever looks slow is measured again, a few times.
class Schedule {
 public:
  /// `ends` are places among the devices of `run`, whose classes, floors and baseline say what is
  /// slow.
  Schedule(const Evidence& run, std::vector<Index> ends, Index most_shifted);

  /// Takes what was measured in the last round, and gives the next one. That is empty at the end.
  Round next(const std::vector<Measurement>& measured);

  /// The part of the time that each round gets, which leaves some for those that measure again.
  double share() const { return 1 / static_cast<double>(shifted_.size() + 1); }

 private:
  Round retest(Index number) const;

  Evidence so_far_;
  std::vector<Index> ends_;
  std::vector<Round> shifted_;
  Index held_ = 0;
};

}  // namespace rowgemm::accept
