#pragma once

// In a meeting two ranks time and check the link between them. `network`, `adapters` and `fabric`
// differ only in who meets, and in what carries the messages.

#include <array>
#include <optional>

#include "accept/links/payload.hpp"
#include "accept/tested_device.hpp"
#include "comm/communicator.hpp"

namespace rowgemm::accept {

/// One figure for each window of a meeting, or zeros on a rank that has no partner.
using Windows = std::array<double, least_windows>;

Exchange through_mpi(const comm::Communicator& world, int partner);

/// Gives `own` to the partner, and returns the partner's, which must be as long.
std::string trade(const comm::Communicator& world, int partner, const std::string& own);

/// Whether something holds on both ranks.
bool both(const comm::Communicator& world, int partner, bool own);

/// All ranks hold their meetings together and in step, so that all of a round's pairs load the
/// network at the same moment. A rank without a partner gives -1, and only keeps step.
class Meeting {
 public:
  Meeting(const comm::Communicator& world, int partner, Exchange exchange, Payload& payload,
          Stopwatch& stopwatch)
      : world_(world),
        partner_(partner),
        exchange_(std::move(exchange)),
        payload_(payload),
        stopwatch_(stopwatch) {}

  /// Sends bursts of large messages, one way at a time, and checks them off the clock. Messages in
  /// both ways at once would wait for each other's acknowledgements.
  void time_bursts(double seconds);
  /// Sends a token there and back, again and again.
  void time_trips(double seconds);

  /// Whether there is a partner, and the link to it has not broken.
  bool held() const { return partner_ >= 0; }
  /// Records any damage or break as an incident between `device` and the partner's.
  void record_faults(TestedDevice& device, Index partner_device);

  Windows sent_gbs{};
  Windows received_gbs{};
  Windows latency_us{};  ///< half of the median trip
  Windows tail_us{};     ///< half of the trip that one in a hundred exceeds
  Index sent_messages = 0;
  Index received_messages = 0;

 private:
  bool go_on(bool wanted, double seconds_ahead) const;
  void meet_tokens();
  double slower_of_both(const std::function<double()>& timed);
  void trip(bool leads, ConstView out, View in);
  double burst(bool sends, Index messages);

  const comm::Communicator& world_;
  int partner_;
  Exchange exchange_;
  Payload& payload_;
  Stopwatch& stopwatch_;
  Incident damage_{.message = "a message arrived damaged"};
  std::optional<Incident> break_;
};

}  // namespace rowgemm::accept
