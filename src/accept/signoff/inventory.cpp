#include "accept/signoff/inventory.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include "accept/judge/peers.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

double start_of(const Terms& terms) {
  // The first release stored its start only to the second.
  std::tm parts{};
  if (terms.started_seconds > 0 || strptime(terms.started.c_str(), "%FT%TZ", &parts) == nullptr)
    return terms.started_seconds;
  return static_cast<double>(timegm(&parts));
}

/// Messages within one node say nothing of its network.
bool tests_node(const CheckFacts& check, const Evidence& run) {
  return check.part != part::machine && (check.part != part::node || run.nodes.size() > 1);
}

}  // namespace

std::optional<std::string> Inventory::Node::untested(const std::string& topic,
                                                     const std::string& part) const {
  if (seats.empty() || (part != part::gpu && part != part::device && part != part::pair))
    return tested.contains({"", topic}) ? std::nullopt : std::optional<std::string>("");
  for (const auto& [seat, id] : seats) {
    if (!tested.contains({id, topic})) return id;
  }
  return {};
}

double Inventory::Node::loaded_seconds(bool of_devices) const {
  double total = 0;
  double counted_until = 0;
  for (const Load& load : loads) {
    if (of_devices && load.gpus < std::ssize(seats)) continue;
    total += std::clamp(load.start - counted_until + load.seconds, 0.0, load.seconds);
    counted_until = std::max(counted_until, load.start + load.seconds);
  }
  return total;
}

bool Inventory::Node::may_hide(Index gpus) const {
  const bool some_are_lost = !shown.empty() && !facts.absence.empty();
  return !some_are_lost && std::max({std::ssize(seats), std::ssize(shown) + facts.denied_gpus,
                                     facts.nvml_gpus}) >= gpus;
}

void Inventory::enter(const std::string& file, const Evidence& run) {
  for (const NodeFacts& facts : run.nodes) {
    nodes[facts.host].facts = facts;
    nodes[facts.host].shown.clear();
  }
  seat_gpus(file, run);
  if (!run.terms.finished) return;
  credit_tests(run);
  credit_time(run);
}

void Inventory::seat_gpus(const std::string& file, const Evidence& run) {
  // Each GPU first leaves its last place, so that one which was only moved is not called replaced.
  for (const DeviceFacts& gpu : run.devices) {
    const auto before = last_seen.find(gpu.id);
    if (before != last_seen.end() && replaced.erase(gpu.id) == 0) {
      std::erase_if(nodes[before->second.host].seats,
                    [&](const auto& seat) { return seat.second == gpu.id; });
    }
  }
  for (const DeviceFacts& gpu : run.devices) {
    if (!gpu.gpu) continue;
    last_seen[gpu.id] = gpu;
    Node& node = nodes[gpu.host];
    node.shown.push_back(gpu);
    const std::string before = std::exchange(node.seats[seat_of(gpu)], gpu.id);
    if (before.empty() || before == gpu.id) continue;
    replaced[before] = gpu.id;
    node.repairs.push_back(formatted("on {}, {} at {} was replaced by {} before {}", gpu.host,
                                     before, gpu.pci_address, gpu.id, file));
  }
}

void Inventory::credit_tests(const Evidence& run) {
  // A check ends at a device's first fault, so it has then not tested all that it was asked to.
  std::set<std::pair<Index, std::string>> cut_short;
  for (const Incident& incident : run.incidents) {
    if (incident.partner < 0) cut_short.emplace(incident.device, incident.check);
  }
  const auto credit = [&](Index index, const CheckFacts& check, const std::string& topic) {
    if (cut_short.contains({index, check.name}) ||
        (check.part != part::machine && !tests_node(check, run)))
      return;
    const DeviceFacts& device = run.devices.at(index);
    const bool own = device.gpu && (check.tests_devices() || check.part == part::pair);
    nodes[device.host].tested.emplace(own ? device.id : "", topic);
  };
  std::map<std::string, std::set<Index>> peers;  // by host
  for (const Tally& tally : run.tallies) {
    if (run.check(tally.check).part == part::pair)
      peers[run.devices.at(tally.device).host].insert(tally.device);
  }
  for (const Rate& rate : run.rates) {
    if (rate.windows < least_windows) continue;
    const CheckFacts& check = run.check(run.quantity(rate.quantity).check);
    credit(rate.device, check, rate.quantity);
    // The rate of an all-reduce is kept under the first of the GPUs that took part.
    if (rate.quantity != all_reduce_rate) continue;
    for (const Index gpu : peers[run.devices[rate.device].host]) credit(gpu, check, rate.quantity);
  }
  for (const Tally& tally : run.tallies) {
    const CheckFacts& check = run.check(tally.check);
    if (tally.repeats == 0 || check.part == part::machine) continue;
    credit(tally.device, check, check.name);
    for (const std::string& precision : run.terms.precisions) {
      if (check.load == load::size) credit(tally.device, check, precision);
    }
  }
}

void Inventory::credit_time(const Evidence& run) {
  double end = 0;
  for (const Measurement& each : run.measurements) end = std::max(end, each.time);
  // The last measurement may come a little before the end of a run that took all of its time.
  const double seconds = end >= 0.9 * run.terms.duration_seconds ? run.terms.duration_seconds : end;

  std::map<std::string, std::set<Index>> loaded;  // the devices of each host that was tested
  for (const Tally& tally : run.tallies) {
    const CheckFacts& check = run.check(tally.check);
    if (tally.repeats == 0 || !tests_node(check, run)) continue;
    std::set<Index>& devices = loaded[run.devices.at(tally.device).host];
    if (check.tests_devices()) devices.insert(tally.device);
  }
  // After a fault, a device is idle until the next check measures it.
  std::map<std::string, double> idle;
  for (const Incident& fault : run.incidents) {
    if (fault.device < 0 || !run.check(fault.check).tests_devices()) continue;
    double resumed = end;
    for (const Measurement& each : run.measurements) {
      if (each.device == fault.device && each.time > fault.time)
        resumed = std::min(resumed, each.time);
    }
    double& longest = idle[run.devices.at(fault.device).host];
    longest = std::max(longest, resumed - fault.time);
  }
  for (const auto& [host, devices] : loaded) {
    const Index gpus =
        std::ranges::count_if(devices, [&](Index each) { return run.devices[each].gpu; });
    nodes[host].loads.insert(
        {start_of(run.terms), std::max(seconds - idle[host], 0.0), devices.empty() ? -1 : gpus});
  }
}

}  // namespace rowgemm::accept
