#include "accept/links/meeting.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "comm/copies.hpp"
#include "model/results.hpp"
#include "platform/activity.hpp"
#include "platform/stop.hpp"

namespace rowgemm::accept {
namespace {

/// Gives how many of something fit into `seconds`, if one takes `each`.
Index fitting(double seconds, double each, Index least, Index most) {
  return static_cast<Index>(
      std::clamp(seconds / each, static_cast<double>(least), static_cast<double>(most)));
}

}  // namespace

Exchange through_mpi(const comm::Communicator& world, int partner) {
  return [ranks = world.handle(), partner](ConstView out, View in) {
    std::vector<comm::Request> requests(in.rows + out.rows);
    for (Index i = 0; i < in.rows; ++i) {
      comm::check(MPI_Irecv(in.row<double>(i), static_cast<int>(in.row_bytes()), MPI_BYTE, partner,
                            0, ranks, requests[out.rows + i].address()),
                  "MPI_Irecv");
    }
    for (Index i = 0; i < out.rows; ++i) {
      comm::check(MPI_Isend(out.row<double>(i), static_cast<int>(out.row_bytes()), MPI_BYTE,
                            partner, 0, ranks, requests[i].address()),
                  "MPI_Isend");
    }
    // Each wait is for one message, so on a fast network none lasts long enough to sleep.
    for (comm::Request& request : requests) request.wait();
  };
}

std::string trade(const comm::Communicator& world, int partner, const std::string& own) {
  const comm::Copies sent = comm::copies_of(own.data(), std::ssize(own));
  comm::Copies received(sent.size());
  const Index words = std::ssize(sent);
  through_mpi(world, partner)({reinterpret_cast<const std::byte*>(sent.data()), 1, words, words},
                              {reinterpret_cast<std::byte*>(received.data()), 1, words, words});
  std::string other(own.size(), 0);
  comm::recover(received, other.data(), std::ssize(other));
  return other;
}

bool both(const comm::Communicator& world, int partner, bool own) {
  return trade(world, partner, own ? "y" : "n") == "y" && own;
}

/// Ranks go to sleep in a long wait. If any has brief work ahead, a second, short wait starts them
/// together.
bool Meeting::go_on(bool wanted, double seconds_ahead) const {
  constexpr double brief_seconds = 0.01;
  const Index vote = world_.max(!wanted ? 0 : seconds_ahead < brief_seconds ? 2 : 1);
  if (vote == 2) world_.max(0);
  return vote != 0;
}

/// Both ends get the same seconds, and so decide alike. If the link breaks, both end the meeting.
double Meeting::slower_of_both(const std::function<double()>& timed) {
  constexpr double never = std::numeric_limits<double>::infinity();
  if (!held()) return never;
  double own = never;
  try {
    own = timed();
  } catch (const Error& error) {
    if (error.verdict() != Verdict::failed) throw;
    break_ = Incident{.verdict = Verdict::failed, .message = error.what()};
  }
  activity::tick();
  std::string bytes;
  comm::pack(own, bytes);
  double other = 0;
  std::memcpy(&other, trade(world_, partner_, bytes).data(), sizeof(other));
  if (std::isinf(own) || std::isinf(other)) partner_ = -1;
  return std::max(own, other);
}

/// After this, both ends are awake and ready.
void Meeting::meet_tokens() {
  exchange_(payload_.token_out(), payload_.token_in());
  payload_.check_token(damage_);
}

/// The leader's clock runs until the other end says that all has arrived, so no buffer on the way
/// can make a link look fast.
void Meeting::trip(bool leads, ConstView out, View in) {
  if (leads) {
    exchange_(out, payload_.token_in());
    payload_.check_token(damage_);
  } else {
    exchange_({}, in);
    exchange_(payload_.token_out(), {});
  }
}

double Meeting::burst(bool sends, Index messages) {
  const double seconds = slower_of_both([&] {
    meet_tokens();
    return stopwatch_.time(static_cast<double>(messages * Payload::message_bytes),
                           [&] { trip(sends, payload_.out(messages), payload_.in(messages)); });
  });
  if (!held()) return seconds;
  if (!sends) payload_.check(messages, damage_);
  (sends ? sent_messages : received_messages) += messages;
  return seconds;
}

void Meeting::time_bursts(double seconds) {
  struct Way {
    bool sends;
    Index messages = 1;
    double seconds = 1;  ///< that the next burst should take
    std::vector<double> rates = {};
  };
  std::array ways{Way{world_.rank() < partner_}, Way{world_.rank() >= partner_}};
  const double window_seconds = seconds / least_windows;
  // A burst each way before the first window opens the connection, and shows how fast it is.
  for (Index window = -1; window < least_windows; ++window) {
    const double start = now();
    for (Index done = 0;; ++done) {
      Way& way = ways[done % 2];
      const double spent = now() - start;
      const bool time_is_left =
          window >= 0 && !stop_requested() &&
          spent * static_cast<double>(done + 2) < window_seconds * static_cast<double>(done);
      if (!go_on(done < 2 || done % 2 == 1 || time_is_left, way.seconds)) break;
      const double each = burst(way.sends, way.messages) / static_cast<double>(way.messages);
      way.rates.push_back(Payload::message_bytes / each / 1e9);
      way.messages = fitting(window_seconds / 2, each, 1, Payload::most_messages);
      way.seconds = each * static_cast<double>(way.messages);
      payload_.prepare(way.messages);
    }
    for (Way& way : ways) {
      if (window >= 0) (way.sends ? sent_gbs : received_gbs).at(window) = median(way.rates);
      way.rates.clear();
    }
  }
}

void Meeting::time_trips(double seconds) {
  constexpr Index least_trips = 5;
  constexpr Index most_trips = 1000;
  constexpr double simulated_trip_units = 2000;
  const bool leads = world_.rank() < partner_;
  Index trips = least_trips;
  world_.max(0);  // No burst is still on its way.
  for (Index window = -1; window < least_windows && held(); ++window) {
    std::vector<double> times;
    const double each = slower_of_both([&] {
      meet_tokens();
      const double start = now();
      while (std::ssize(times) < trips) {
        times.push_back(stopwatch_.time(
            simulated_trip_units, [&] { trip(leads, payload_.token_out(), payload_.token_in()); }));
        if (!leads) payload_.check_token(damage_);
      }
      return (now() - start) / static_cast<double>(trips);
    });
    trips = fitting(seconds / least_windows, each, least_trips, most_trips);
    if (!held() || window < 0) continue;
    std::ranges::sort(times);
    latency_us.at(window) = 1e6 * median(times) / 2;
    tail_us.at(window) = 1e6 * times[times.size() * 99 / 100] / 2;
  }
}

void Meeting::record_faults(TestedDevice& device, Index partner_device) {
  damage_.partner = partner_device;
  if (damage_.entries > 0) device.record(damage_);
  if (!break_) return;
  break_->partner = partner_device;
  device.record(*break_);
}

}  // namespace rowgemm::accept
