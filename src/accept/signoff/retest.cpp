#include "accept/signoff/retest.hpp"

#include <algorithm>

#include "accept/host_list.hpp"
#include "accept/judge/ports.hpp"
#include "accept/request.hpp"
#include "accept/signoff/inventory.hpp"

namespace rowgemm::accept {
namespace {

bool includes(const std::vector<std::string>& all, const std::vector<std::string>& some) {
  return std::ranges::all_of(some, [&](const std::string& name) { return contains(all, name); });
}

}  // namespace

std::string class_in(const Evidence& run, const std::string& host) {
  const auto node = std::ranges::find(run.nodes, host, &NodeFacts::host);
  return node != run.nodes.end() ? node->node_class : class_of(host, run.classes);
}

bool doubts_every_node(const Ruling& ruling, const Evidence& run) {
  return ruling.host.empty() && ruling.verdict >= Verdict::incomplete &&
         run.check(ruling.check).part != part::machine;
}

RunLoad::RunLoad(const Evidence& evidence) : evidence_(evidence) {
  for (const DeviceFacts& device : evidence.devices) {
    if (device.rank < 0) continue;
    loads_[{device.host, device.id}].device = &device;
    if (device.gpu) seats_[{device.host, seat_of(device)}] = {device.host, device.id};
  }
  const auto load_of = [&](Index index) {
    return loads_.find({evidence.devices.at(index).host, evidence.devices[index].id});
  };
  for (const Tally& tally : evidence.tallies) {
    const auto load = load_of(tally.device);
    if (load != loads_.end() && evidence.check(tally.check).load == load::bytes)
      load->second.memory_bytes = tally.bytes;
  }
  for (const Rate& rate : evidence.rates) {
    if (const auto load = load_of(rate.device); load != loads_.end())
      load->second.rates.push_back(rate);
  }
}

const RunLoad::Load* RunLoad::in_place_of(const DeviceFacts& device) const {
  if (const auto same = loads_.find({device.host, device.id}); same != loads_.end())
    return &same->second;
  const auto seat = seats_.find({device.host, seat_of(device)});
  return device.gpu && seat != seats_.end() ? &loads_.at(seat->second) : nullptr;
}

bool RunLoad::meets_class(const std::string& host, const Evidence& failed) const {
  Evidence held;
  // If the failed run had NVML count the GPUs, a run on the whole node may simply see them all.
  const bool counts = evidence_.terms.node_gpus >= 0;
  held.terms.node_gpus = counts ? std::max<Index>(failed.terms.node_gpus, 0) : -1;
  held.terms.expect_gpus = std::max(failed.terms.expect_gpus, counts ? 0 : failed.terms.node_gpus);
  held.classes = failed.classes;
  for (NodeClass& bought : held.classes) bought.hosts.clear();
  for (const NodeFacts& node : evidence_.nodes) {
    if (node.host == host) held.nodes.emplace_back(node).node_class = class_in(failed, host);
  }
  for (const DeviceFacts& device : evidence_.devices) {
    if (device.host == host) held.devices.push_back(device);
  }
  Findings findings(held);
  judge_census(findings);
  const bool uncounted = counts && !held.nodes.empty() && held.nodes.front().nvml_gpus < 0;
  return !uncounted && std::ranges::none_of(findings.close().rulings, &Ruling::blames);
}

bool RunLoad::repeats(const Load& later, const Load& failed, const std::string& check) const {
  // A hang or a sensor's reading has no row, and may have come from any of the run's checks.
  const CheckFacts& row = evidence_.check(check);
  const auto depends_on = [&](const char* load) { return row.name.empty() || row.load == load; };
  if (depends_on(load::size) && later.device->size < failed.device->size) return false;
  // The same share of what is free is never quite the same number of bytes.
  if (depends_on(load::bytes) && later.memory_bytes < failed.memory_bytes / 10 * 9) return false;
  return std::ranges::all_of(failed.rates, [&](const Rate& asked) {
    const Quantity quantity = evidence_.quantity(asked.quantity);
    if (quantity.check != check || !quantity.judged) return true;
    return std::ranges::any_of(later.rates, [&](const Rate& got) {
      return got.quantity == asked.quantity && got.windows >= least_windows &&
             (asked.limit == 0 || !quantity.worse(got.value, asked.limit));
    });
  });
}

bool RunLoad::clears(const Ruling& ruling, const RunLoad& failed) const {
  // A node passes a check even if the same run found a fault there and could not place it.
  for (const Ruling& own : evidence_.rulings) {
    if (own.check == ruling.check && doubts_every_node(own, evidence_)) return false;
  }
  const Terms& later = evidence_.terms;
  const Terms& earlier = failed.evidence_.terms;
  if (ruling.check == "census" && ruling.device.empty() && !ruling.host.empty()) {
    return meets_class(ruling.host, failed.evidence_) &&
           std::ranges::none_of(failed.evidence_.devices, [&](const DeviceFacts& idle) {
             return ruling.verdict == Verdict::incomplete && idle.host == ruling.host &&
                    idle.rank < 0 && in_place_of(idle) == nullptr;
           });
  }
  if (ruling.check == ports_check && !ports_are_mended(ruling.host, evidence_, failed.evidence_))
    return false;
  // Damaged messages are filed under a rank's GPU, but a new GPU does not explain them.
  const bool wrong = ruling.verdict == Verdict::wrong;
  for (const Incident& incident : failed.evidence_.incidents) {
    if (wrong && incident.check == ruling.check && incident.partner >= 0 &&
        evidence_.check(ruling.check).part != part::pair)
      return false;
  }
  if (later.duration_seconds < earlier.duration_seconds ||
      !includes(later.precisions, earlier.precisions) ||
      (evidence_.check(ruling.check).name.empty() && !includes(later.checks, earlier.checks))) {
    return false;
  }
  return std::ranges::all_of(failed.loads_, [&](const auto& entry) {
    const DeviceFacts& device = *entry.second.device;
    const bool concerned = !ruling.device.empty()
                               ? device.id == ruling.device
                               : device.host == ruling.host || doubts_every_node(ruling, evidence_);
    // A run lists its adapters only if it tests them.
    const bool bystander = !device.adapter.empty() && ruling.device.empty() &&
                           evidence_.check(ruling.check).part != part::adapter;
    if (!concerned || bystander) return true;
    const Load* again = in_place_of(device);
    return again != nullptr && !(wrong && again->device->id == device.id) &&
           repeats(*again, entry.second, ruling.check);
  });
}

}  // namespace rowgemm::accept
