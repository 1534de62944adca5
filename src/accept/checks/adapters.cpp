// Drives each network port alone, through libfabric, one rail after the other.

#include <algorithm>
#include <set>
#include <utility>

#include "accept/injection.hpp"
#include "accept/links/libfabric.hpp"
#include "accept/links/meeting.hpp"
#include "accept/links/rails.hpp"
#include "accept/links/rounds.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

constexpr double greeting_seconds = 3;
constexpr double stall_seconds = 10;
/// Some drivers bring their counters up to date only every second or two.
constexpr double counter_lag_seconds = 2.5;

/// This rank's part in testing one rail. It has no adapter if another rank drives the node's.
class RailTest {
 public:
  RailTest(Session& session, Adapter* adapter, bool disturbed)
      : session_(session),
        adapter_(adapter),
        disturbed_(disturbed),
        stopwatch_(session.request.simulated_clock) {
    choose_memory();
  }

  void meet(Index partner_device, double seconds) {
    const int partner =
        partner_device < 0
            ? -1
            : static_cast<int>(session_.results.acceptance->devices.at(partner_device).rank);
    // Each meeting has an endpoint of its own, which no late message of another can reach.
    std::unique_ptr<Endpoint> endpoint = partner < 0 ? nullptr : greet(partner);
    Exchange exchange = [&](ConstView out, View in) { endpoint->exchange(out, in, stall_seconds); };
    if (disturbed_) exchange = with_adapter_fault(exchange, stopwatch_, session_.fault->kind);
    const PortState before = endpoint ? platform::read_port(adapter_->port) : PortState();
    Meeting meeting(session_.world, endpoint ? partner : -1, exchange, payload_, stopwatch_);
    meeting.time_bursts(0.95 * seconds);
    meeting.time_trips(0.05 * seconds);
    if (!endpoint) return;
    TestedDevice& device = adapter_->device;
    meeting.record_faults(device, partner_device);
    if (!meeting.held()) return abandon(std::move(endpoint));
    if (!both(session_.world, partner, counters_show(meeting, before))) return;
    for (Index window = 0; window < least_windows; ++window) {
      device.record("adapter-send-gbs", meeting.sent_gbs.at(window), partner_device);
      device.record("adapter-receive-gbs", meeting.received_gbs.at(window), partner_device);
      device.record("adapter-latency-us", meeting.latency_us.at(window), partner_device);
    }
    device.tally(meeting.sent_messages + meeting.received_messages, Payload::message_bytes);
    measured_ = true;
  }

  void close() {
    if (adapter_ != nullptr && !measured_) omissions_.insert(obstacle_);
    for (const std::string& reason : omissions_)
      adapter_->device.omit(formatted("{}: {}", adapter_->port.name, reason));
  }

 private:
  /// libfabric can crash in closing an endpoint that has transfers under way
  /// (ofiwg/libfabric#11828). So it stays open until the process ends, and keeps the memory that it
  /// may still write to.
  void abandon(std::unique_ptr<Endpoint> endpoint) {
    static auto* const abandoned = new std::vector<std::pair<std::unique_ptr<Endpoint>, Payload>>;
    abandoned->emplace_back(std::move(endpoint), std::exchange(payload_, Payload()));
    choose_memory();
  }

  void choose_memory() {
    if (adapter_ == nullptr || !session_.placement.gpu || disturbed_) return;
    const std::string lead = "GPU memory, since ";
    Backend* gpu = session_.first_device().backend.get();
    if (!route_of(adapter_->port).takes_gpu_memory) {
      omissions_.insert(lead + "its provider takes only the host's");
    } else if (!adapter_->beside_gpu || gpu == nullptr) {
      omissions_.insert(lead + "no rank drives a sound GPU on the same PCIe switch");
    } else {
      try {
        Payload direct(gpu);
        Endpoint::open(adapter_->port, direct, session_.placement.gpu->ordinal);
        payload_ = std::move(direct);
      } catch (const Error& error) {
        omissions_.insert(lead + error.what());
      }
    }
  }

  /// Returns an endpoint that has reached the partner's, or none on both ranks.
  std::unique_ptr<Endpoint> greet(int partner) {
    const comm::Communicator& world = session_.world;
    const std::optional<GpuInfo>& gpu = session_.placement.gpu;
    std::unique_ptr<Endpoint> endpoint;
    try {
      endpoint = Endpoint::open(adapter_->port, payload_, gpu ? gpu->ordinal : 0);
    } catch (const Error& error) {
      obstacle_ = error.what();
    }
    if (!both(world, partner, endpoint != nullptr)) return nullptr;
    const std::string name = trade(world, partner, endpoint->name());
    bool reached = true;
    try {
      endpoint->address(name);
      endpoint->exchange(payload_.token_out(), payload_.token_in(), greeting_seconds);
    } catch (const Error&) {
      reached = false;
    }
    return both(world, partner, reached) ? std::move(endpoint) : nullptr;
  }

  /// Routing can lead messages through another port than the one whose address they carry.
  bool counters_show(const Meeting& meeting, const PortState& before) {
    if (before.sent_bytes < 0 || before.received_bytes < 0) {
      omissions_.insert("whether it carried the bytes itself, since it has no counters");
      return true;
    }
    obstacle_ = "the counters at its end or the other do not show the bytes, so check the routes";
    // Once they have failed to catch up, they are not waited for again.
    for (const double end = now() + lag_seconds_;; sleep_seconds(0.05)) {
      const PortState after = platform::read_port(adapter_->port);
      if (after.sent_bytes - before.sent_bytes >= meeting.sent_messages * Payload::message_bytes &&
          after.received_bytes - before.received_bytes >=
              meeting.received_messages * Payload::message_bytes)
        return true;
      if (now() >= end) break;
    }
    lag_seconds_ = 0;
    return false;
  }

  Session& session_;
  Adapter* adapter_;
  bool disturbed_;
  Stopwatch stopwatch_;
  Payload payload_;
  bool measured_ = false;
  double lag_seconds_ = counter_lag_seconds;
  std::string obstacle_ = "it reached none of its partners";
  std::set<std::string> omissions_;
};

/// Lists this rank's ports that can be driven, and says why each other one that is up cannot.
std::vector<RailEnd> own_rail_ends(Session& session) {
  std::vector<RailEnd> ends;
  for (Adapter& adapter : session.adapters) {
    if (!platform::read_port(adapter.port).up) continue;
    try {
      const Route route = route_of(adapter.port);
      ends.push_back({adapter.device.index, adapter.device.facts.host, adapter.port.name,
                      route.provider, route.network, route.address});
    } catch (const Error& error) {
      adapter.device.omit(formatted("{}: {}", adapter.port.name, error.what()));
    }
  }
  return ends;
}

}  // namespace

void check_adapters(Session& session, double seconds) {
  const std::vector<RailEnd> own = own_rail_ends(session);
  std::vector<RailEnd> all;
  for (const std::vector<RailEnd>& of_rank : session.world.all_gather(own))
    all.insert(all.end(), of_rank.begin(), of_rank.end());
  const std::vector<std::vector<Index>> rails = rails_of(all);
  std::set<Index> on_rails;
  for (const std::vector<Index>& rail : rails) {
    Adapter* adapter = nullptr;
    for (Adapter& each : session.adapters) {
      if (std::ranges::count(rail, each.device.index) > 0) adapter = &each;
    }
    const Index device = adapter != nullptr ? adapter->device.index : -1;
    const bool disturbed =
        session.fault && adapter != nullptr && on_rails.empty() &&
        std::string_view(part_disturbed_by(session.fault->kind)) == part::adapter;
    RailTest test(session, adapter, disturbed);
    if (adapter != nullptr) on_rails.insert(device);
    hold_rounds(session, rail, std::ranges::find(rail, device) - rail.begin(), few_rounds,
                seconds / static_cast<double>(rails.size()),
                [&](Index partner, double own_seconds) {
                  test.meet(partner < 0 ? -1 : rail[partner], own_seconds);
                });
    test.close();
  }
  for (const RailEnd& end : own) {
    if (on_rails.contains(end.device)) continue;
    session.first_device().omit(end.name + ": no other node has a port that it can address");
  }
}

}  // namespace rowgemm::accept
