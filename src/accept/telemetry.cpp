#include "accept/telemetry.hpp"

#include <utility>

#include "platform/activity.hpp"
#include "platform/edac.hpp"

namespace rowgemm::accept {

void ThrottleReadings::add(Index reasons) {
  bits_ |= reasons;
  ++readings_;
  if ((reasons & Sample::hardware_slowdown) != 0) ++hardware_slowdowns_;
}

Index ThrottleReadings::take() {
  // NVML may also report a hardware slowdown for a moment whenever the clock changes. A sample of a
  // long run covers minutes, so it gets that bit only if most of its readings had it.
  if (2 * hardware_slowdowns_ <= readings_) bits_ &= ~Sample::hardware_slowdown;
  return std::exchange(*this, {}).bits_;
}

Telemetry::Telemetry(std::deque<TestedDevice>& devices, double duration_seconds, bool reads_host)
    : devices_(devices), reads_host_(reads_host), reasons_(devices.size()) {
  const activity::Scope scope(activity::State::on_device);
  read_state(false);
  poll(true);
  ticker_.emplace(0.25, [this, duration_seconds] {
    const bool due = now() >= next_sample_;
    if (due) next_sample_ = now() + duration_seconds / 200;
    poll(due);
  });
}

Telemetry::~Telemetry() {
  const activity::Scope scope(activity::State::on_device);
  ticker_.reset();
  poll(true);
  read_state(true);
}

void Telemetry::read_state(bool after) {
  const auto keep = [after](const TestedDevice& device, std::vector<Reading> readings) {
    for (Reading& reading : readings) {
      reading.device = device.index;
      reading.after = after;
      device.journal.add(reading);
    }
    activity::tick();
  };
  for (const TestedDevice& device : devices_) {
    if (device.sensors) keep(device, device.sensors->state());
  }
  if (!reads_host_) return;
  const TestedDevice& first = devices_.front();
  const std::vector<Reading> errors = platform::memory_errors();
  keep(first, errors);
  if (errors.empty() && !after)
    first.journal.add(
        Omission{first.index, "telemetry",
                 "errors of the host's memory, since Linux has no EDAC driver for it"});
}

void Telemetry::poll(bool sample) {
  constexpr int most_events = 8;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    const TestedDevice& device = devices_[i];
    if (!device.sensors) continue;
    if (!sample) reasons_[i].add(device.sensors->throttle_reasons());
    // A sample holds one Xid, so more are taken while events wait.
    for (int taken = 0; sample && taken < most_events; ++taken) {
      Sample reading = device.sensors->read();
      reading.device = device.index;
      reasons_[i].add(reading.throttle_reasons);
      reading.throttle_reasons = reasons_[i].take();
      device.journal.add(reading);
      if (reading.xid <= 0) break;
    }
  }
}

}  // namespace rowgemm::accept
