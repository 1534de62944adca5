#include "accept/judge/findings.hpp"

#include <algorithm>
#include <functional>

#include "accept/judge/peers.hpp"
#include "accept/judge/replay.hpp"
#include "accept/judge/sentences.hpp"

namespace rowgemm::accept {

void Findings::add(const DeviceFacts& device, Ruling ruling, const std::string& precision,
                   double limit) {
  ruling.host = device.host;
  ruling.rank = device.rank;
  ruling.device = device.id;
  const bool of_node = evidence.check(ruling.check).part == part::node;
  if (!device.adapter.empty()) {
    ruling.part = device.adapter;
    if (ruling.blames()) blame_adapter(device.host, device.adapter);
  } else if (of_node && ruling.verdict == Verdict::slow) {
    ruling.part = network_part(device);
  }
  if (ruling.blames() && (of_node || !device.adapter.empty())) {
    ruling.replay = replay_on(evidence, with_partners(device), device, ruling, limit);
  } else if (ruling.blames()) {
    ruling.replay = replay_of(evidence, device, ruling, precision, limit);
  }
  add(worded(ruling, sighting(ruling, evidence.terms,
                              of_node || ruling.part == all_gpus ? nullptr : &device)));
}

std::string Findings::blamed_adapter(const std::string& host) const {
  const auto found = blamed_adapters_.find(host);
  return found == blamed_adapters_.end() ? "" : *found->second.begin();
}

bool Findings::is_blamed(const DeviceFacts& adapter) const {
  const auto found = blamed_adapters_.find(adapter.host);
  return found != blamed_adapters_.end() && found->second.contains(adapter.adapter);
}

std::string Findings::network_part(const DeviceFacts& device) const {
  const std::string adapter = blamed_adapter(device.host);
  return adapter.empty() && device.gpu ? whole_network : adapter;
}

/// Gives the host of a link's end, and those of enough of its partners to compare it with.
std::set<std::string> Findings::with_partners(const DeviceFacts& end) {
  if (partners_.empty()) {
    const auto enter = [&](const auto& row) {
      if (row.partner < 0) return;
      partners_[&evidence.devices.at(row.device)].insert(row.partner);
      partners_[&evidence.devices.at(row.partner)].insert(row.device);
    };
    std::ranges::for_each(evidence.measurements, enter);
    std::ranges::for_each(evidence.incidents, enter);
  }
  std::set<std::string> hosts{end.host};
  for (const Index partner : partners_[&end]) {
    if (std::ssize(hosts) <= least_peers) hosts.insert(evidence.devices[partner].host);
  }
  return hosts;
}

Judgement Findings::close() {
  std::vector<Ruling>& rulings = judgement_.rulings;
  for (Ruling& ruling : rulings) {
    tested_.erase({ruling.host, ruling.check});
    if (ruling.message.empty()) ruling = worded(ruling);
  }
  for (const auto& [host, check] : tested_) add({Verdict::pass, check, "", host});
  std::ranges::stable_sort(rulings, std::greater(), &Ruling::verdict);
  std::set<Gap> listed;
  std::erase_if(judgement_.gaps, [&](const Gap& gap) { return !listed.insert(gap).second; });
  judgement_.untested = gap_lines(judgement_.gaps);
  judgement_.notes = with_hosts(notes_);
  return judgement_;
}

}  // namespace rowgemm::accept
