#pragma once

#include <deque>

#include "accept/tested_device.hpp"

namespace rowgemm::accept {

/// Gathers the reasons that a GPU gives for a lowered clock between two samples.
class ThrottleReadings {
 public:
  void add(Index reasons);
  /// Returns the reasons for the next sample, and starts anew.
  Index take();

 private:
  Index bits_ = 0;
  Index readings_ = 0;
  Index hardware_slowdowns_ = 0;
};

/// Reads the sensors of the devices' GPUs for as long as it exists. It takes a sample when it
/// starts, up to 200 in `duration_seconds`, and one when it ends. At both ends it also reads
/// their state and, if it `reads_host`, the errors of the host's memory.
class Telemetry {
 public:
  Telemetry(std::deque<TestedDevice>& devices, double duration_seconds, bool reads_host);
  Telemetry(const Telemetry&) = delete;
  Telemetry& operator=(const Telemetry&) = delete;
  ~Telemetry();

 private:
  void poll(bool sample);
  void read_state(bool after);

  std::deque<TestedDevice>& devices_;
  bool reads_host_;
  std::vector<ThrottleReadings> reasons_;  ///< by device
  double next_sample_ = 0;
  std::optional<Ticker> ticker_;
};

}  // namespace rowgemm::accept
