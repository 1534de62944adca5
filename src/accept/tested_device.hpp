#pragma once

#include <functional>

#include "accept/journal.hpp"
#include "accept/stopwatch.hpp"
#include "model/device_matrices.hpp"
#include "model/gpus.hpp"

namespace rowgemm::accept {

/// A GPU or a rank's cores, with all that a check needs to test it and to record the outcome.
struct TestedDevice {
  Journal& journal;
  Index index = 0;  ///< in the table of devices
  DeviceFacts facts = {};
  Stopwatch stopwatch{};
  std::unique_ptr<Backend> backend = {};  ///< null once the device has failed
  std::unique_ptr<Sensors> sensors = {};
  std::vector<Index> cores = {};  ///< those that its threads keep to
  CheckFacts check = {};          ///< the one that is running
  GpuInfo gpu = {};               ///< if it is one
  /// cuBLAS, where rowgemm's kernels are not tuned for the GPU.
  std::unique_ptr<Backend> vendor = {};

  /// Records one measurement. `quantity` is the key as the check's row gives it.
  void record(const std::string& quantity, double value, Index partner = -1);
  /// Records something that went wrong, as this device's and this check's.
  void record(Incident incident);
  /// Records how much work was done and checked. A check that records none has not passed.
  void tally(Index repeats, Index bytes) { journal.add(Tally{index, check.name, repeats, bytes}); }

  /// Lists a part of this check as untested on this device's node, and says why.
  void omit(const std::string& reason, const std::string& quantity = {}) {
    journal.add(Omission{index, check.name, reason, quantity});
  }

  /// Calls `step` again and again for `seconds`, and records its rate, in 10⁹ `units` a second, for
  /// each of at least `least_windows`. A step returns the seconds that it took, or 0 to end the
  /// measuring. This returns the number of steps.
  Index measure(const std::string& quantity, double units, double seconds,
                const std::function<double()>& step);
};

}  // namespace rowgemm::accept
