#include "accept/links/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "accept/judge/links.hpp"

namespace rowgemm::accept {
namespace {

constexpr Index retests_of_ends = 4;
constexpr Index most_retests = 6;

/// Lets two ends meet, unless either has a partner already.
bool pair_up(Round& round, Index one, Index other) {
  if (one == other || round[one] >= 0 || round[other] >= 0) return false;
  round[one] = other;
  round[other] = one;
  return true;
}

/// Pairs an end with the nearest free one that `suits`.
bool pair_with_nearest(Round& round, Index end, const auto& suits) {
  const Index count = std::ssize(round);
  for (Index distance = 1; distance < count && round[end] < 0; ++distance) {
    for (const Index other : {end + distance, end - distance}) {
      if (other >= 0 && other < count && round[other] < 0 && suits(other))
        pair_up(round, end, other);
    }
  }
  return round[end] >= 0;
}

bool is_idle(const Round& round) {
  return std::ranges::all_of(round, [](Index partner) { return partner < 0; });
}

}  // namespace

std::vector<Round> shifted_rounds(Index ends, Index most) {
  std::vector<Round> rounds;
  std::vector<std::set<Index>> met(ends);
  std::vector<Index> order(ends);
  std::iota(order.begin(), order.end(), 0);
  for (Index number = 0, shift = 0; number < most; ++number) {
    const double progress = static_cast<double>(number) / static_cast<double>(most - 1);
    shift =
        std::max<Index>(shift + 1, std::lround(std::pow(static_cast<double>(ends) / 2, progress)));
    // Those that have sat out choose first.
    std::ranges::stable_sort(order, {}, [&](Index end) { return met[end].size(); });
    Round round(ends, -1);
    // On a short, odd list, shifts would leave one end out twice, and mirror images do not.
    for (Index end = 0; ends % 2 == 1 && ends <= most + 1 && number < ends && end < ends; ++end)
      pair_up(round, end, (number + ends - end) % ends);
    for (const Index end : order) {
      for (const Index other : {(end + shift) % ends, (end + (ends - 1) * shift) % ends}) {
        if (!met[end].contains(other)) pair_up(round, end, other);
      }
    }
    for (const Index end : order) {
      if (pair_with_nearest(round, end, [&](Index other) { return !met[end].contains(other); }))
        met[end].insert(round[end]);
    }
    if (is_idle(round)) break;
    rounds.push_back(round);
  }
  return rounds;
}

Schedule::Schedule(const Evidence& run, std::vector<Index> ends, Index most_shifted)
    : ends_(std::move(ends)), shifted_(shifted_rounds(std::ssize(ends_), most_shifted)) {
  so_far_.terms = run.terms;
  so_far_.checks = run.checks;
  so_far_.quantities = run.quantities;
  so_far_.classes = run.classes;
  so_far_.floors = run.floors;
  so_far_.baseline = run.baseline;
  so_far_.nodes = run.nodes;
  so_far_.devices = run.devices;
  so_far_.ports = run.ports;
}

Round Schedule::next(const std::vector<Measurement>& measured) {
  so_far_.measurements.insert(so_far_.measurements.end(), measured.begin(), measured.end());
  const Index number = held_++ - std::ssize(shifted_);
  if (number < 0) return shifted_[held_ - 1];
  if (number >= most_retests || so_far_.measurements.empty()) return {};
  const Round round = retest(number);
  return is_idle(round) ? Round() : round;
}

Round Schedule::retest(Index number) const {
  const std::vector<Rate> rates = judged_rates(so_far_);
  Links links = links_of(so_far_, rates, so_far_.measurements.front().check);
  const auto end_at = [&](Index place) -> const LinkEnd& { return links[ends_[place]]; };
  Round round(ends_.size(), -1);
  std::map<Index, Index> places;
  for (Index place = 0; place < std::ssize(ends_); ++place) {
    places[ends_[place]] = place;
    if (!end_at(place).slow || number >= retests_of_ends) continue;
    // Ends behind one bad uplink are fast only with each other, so a suspect meets its nearest
    // fellow in trouble as well as sound ends.
    const auto is_new = [&](Index other) { return !end_at(place).pairs.contains(ends_[other]); };
    const auto is_sound = [&](Index other) { return !end_at(other).slow; };
    // A partner of a slower class could neither clear it nor bear witness against it.
    const auto is_witness = [&](Index other) {
      return std::ranges::all_of(end_at(place).rates, [&](const Rate* rate) {
        return !rate->slow || end_at(other).is_witness(*rate, so_far_.quantity(rate->quantity));
      });
    };
    const auto try_new = [&](const auto& suits) {
      pair_with_nearest(round, place, [&](Index other) { return is_new(other) && suits(other); });
    };
    if (number == 2) try_new([&](Index other) { return end_at(other).mostly_slow(); });
    if (number % 2 == 0) try_new([&](Index other) { return end_at(other).in_trouble(); });
    try_new(is_witness);
    pair_with_nearest(round, place, is_witness);
    try_new(is_sound);
    pair_with_nearest(round, place, is_sound);
    pair_with_nearest(round, place, [](Index) { return true; });
  }
  // Slow pairs of sound ends meet again, and those that have met least come first.
  for (Index windows = least_windows; windows < proving_windows; windows += least_windows) {
    for (const auto& [device, place] : places) {
      for (const auto& [partner, pair] : end_at(place).pairs) {
        const Index other = places.at(partner);
        if (pair.slow && pair.windows <= windows && !end_at(place).slow && !end_at(other).slow)
          pair_up(round, place, other);
      }
    }
  }
  return round;
}

}  // namespace rowgemm::accept
