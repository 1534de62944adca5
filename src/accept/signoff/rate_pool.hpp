#pragma once

// Collects the rates of all runs of a sign-off, so that nodes that were tested apart are compared.

#include <functional>
#include <map>

#include "accept/judge/judge.hpp"

namespace rowgemm::accept {

/// Rates by their host and their quantity.
using RatesByHost = std::map<std::pair<std::string, std::string>, Rate>;

/// Picks each host's worst figure in each quantity.
RatesByHost worst_of(const std::vector<Rate>& rates, const Evidence& merged);

class RatePool {
 public:
  /// `merged` lists the devices that the rates name, and must outlive the pool.
  explicit RatePool(const Evidence& merged) : merged_(merged) {}

  /// Rates must come in the order of their runs, and `terms` are those of the rate's run.
  void add(const Rate& rate, const Terms& terms);

  /// Takes a ruling on a slow rate, and the file that the rate comes from.
  using OnSlow = std::function<void(const Ruling&, const std::string&)>;
  /// Judges each device's latest rates among those of like devices. It does the same with the rates
  /// of each device's longest run, so that a brief run hides nothing, but returns only the former.
  Judgement compare(const OnSlow& on_slow) const;

  /// Lists each device's latest rates, and those earlier ones that `counts` accepts.
  std::vector<Rate> standing(const std::function<bool(const Rate&)>& counts) const;

 private:
  using ByDevice = std::map<std::pair<std::string, std::string>, Rate>;

  Judgement compare(const ByDevice& rates, const OnSlow& on_slow) const;

  const Evidence& merged_;
  std::vector<Rate> all_;
  ByDevice latest_;                        ///< by device and quantity
  ByDevice longest_;                       ///< the same, for each setting
  std::map<std::string, double> seconds_;  ///< by file
};

}  // namespace rowgemm::accept
