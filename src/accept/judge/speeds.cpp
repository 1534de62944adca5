// Holds each device's rates to its class's floor, to a baseline and to like devices.

#include <algorithm>

#include "accept/judge/links.hpp"
#include "accept/judge/peers.hpp"
#include "accept/judge/ports.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// Figures by their owner and their quantity.
using References = std::map<std::pair<std::string, std::string>, double>;

/// Sets the rate's value to the worst that was not bettered for `least_windows` in a row. The end
/// of a link is as good as the best that it reached twice, because a slow partner slows both ends.
void summarise(const std::vector<Measurement>& windows, const Quantity& quantity, Rate& rate) {
  const auto worse = [&](double one, double other) { return quantity.worse(one, other); };
  const bool link = part::is_link(quantity.part);
  std::vector<double> values(windows.size());
  std::ranges::transform(windows, values.begin(), &Measurement::value);
  rate.windows = std::ssize(values);
  rate.value = rate.typical = median(values);
  if (link && quantity.compared) {
    std::ranges::sort(values, worse);
    rate.value = rate.typical = values[std::max<Index>(0, rate.windows - 2)];
  }
  rate.time = windows.back().time;
  for (Index end = least_windows; !link && quantity.judged && end <= rate.windows; ++end) {
    const double best =
        *std::max_element(values.begin() + end - least_windows, values.begin() + end, worse);
    if (end > least_windows && !worse(best, rate.value)) continue;
    rate.value = best;
    rate.time = windows[end - 1].time;
  }
}

/// A floor may have been set for more cores than the job was given. That explains a rate which
/// misses nothing but the floor, unless like devices, which have as few cores, reach it.
bool confinement_explains(const DeviceFacts& device, const Quantity& quantity, const Rate& rate) {
  const double expected =
      std::max(rate.baseline, rate.like_devices >= least_peers ? rate.median : 0);
  return !device.confinement.empty() && quantity.part == part::rank && rate.median < rate.floor &&
         rate.value >= expected * (1 - rate.tolerance);
}

std::string name_of_peers(const Rate& rate) {
  return rate.node_class + ": " + rate.setting;
}

std::string name_of_device(const DeviceFacts& device, const Rate& rate) {
  return device.id + ": " + rate.setting;
}

class SpeedJudge {
 public:
  explicit SpeedJudge(Findings& findings)
      : findings_(findings),
        evidence_(findings.evidence),
        bought_adapters_(bought_adapters(evidence_)) {
    for (const Reference& each : evidence_.floors)
      floors_[{each.owner, each.quantity}] = each.value;
    for (const Reference& each : evidence_.baseline)
      baseline_[{each.owner, each.quantity}] = each.value;
  }

  void judge(std::vector<Rate>& rates) {
    std::map<References::key_type, std::vector<double>> alike;
    for (const Rate& rate : rates) {
      if (excuse_for(rate).empty())
        alike[{name_of_peers(rate), rate.quantity}].push_back(rate.typical);
    }
    References medians;
    for (const auto& [key, values] : alike) medians[key] = median(values);
    for (Rate& rate : rates) {
      const DeviceFacts& device = evidence_.devices[rate.device];
      if (excuse_for(rate).empty()) {
        rate.like_devices = std::ssize(alike[{name_of_peers(rate), rate.quantity}]);
        rate.median = medians[{name_of_peers(rate), rate.quantity}];
      }
      if (const Quantity quantity = evidence_.quantity(rate.quantity); quantity.judged)
        judge(device, quantity, rate);
      findings_.add(rate);
    }
  }

  /// Whether a link's end is to blame for being slow depends on its partners.
  std::vector<SlowEnd> slow_ends;

 private:
  /// What in the set-up keeps this rate from saying anything of the hardware, if anything does.
  std::string excuse_for(const Rate& rate) const {
    const DeviceFacts& device = evidence_.devices[rate.device];
    const bool far = device.far_from_cores && evidence_.quantity(rate.quantity).check == "link";
    return far ? "copies to a GPU come from another NUMA node than its own" : device.crowding;
  }

  /// Gives the rate the references that it lacks and the strictest of their limits, and says where
  /// that limit comes from.
  std::string set_limit(const DeviceFacts& device, const Quantity& quantity, Rate& rate) {
    std::string source = "the limit of its own run";
    const auto consider = [&](double reference, double tolerance, const char* what) {
      const double limit = reference * (quantity.more_is_better ? 1 - tolerance : 1 + tolerance);
      if (reference == 0 || (rate.limit > 0 && !quantity.worse(rate.limit, limit))) return;
      rate.limit = limit;
      source = formatted("{} of {:.5g}", what, reference);
      if (tolerance > 0)
        source +=
            formatted(" {} {:g}%", quantity.more_is_better ? "less" : "plus", 100 * tolerance);
    };
    const bool bought = device.adapter.empty() || bought_adapters_.contains(rate.device);
    if (rate.floor == 0 && rate.setting != within_a_node && bought)
      rate.floor = floors_[{rate.node_class, rate.quantity}];
    const double own = baseline_[{name_of_device(device, rate), rate.quantity}];
    if (rate.baseline == 0)
      rate.baseline = own > 0 ? own : baseline_[{name_of_peers(rate), rate.quantity}];
    consider(rate.floor, 0, "its class's floor");
    if (!quantity.compared) return source;
    consider(rate.baseline, rate.tolerance, own > 0 ? "its own baseline" : "its class's baseline");
    if (rate.like_devices >= least_peers)
      consider(rate.median, rate.tolerance, "its class's median");
    return source;
  }

  void judge(const DeviceFacts& device, const Quantity& quantity, Rate& rate) {
    const std::string source = set_limit(device, quantity, rate);
    const std::string excuse = excuse_for(rate);
    if (!excuse.empty()) {
      findings_.untested({"crowded", device.host, excuse});
    } else if (rate.limit == 0 && quantity.compared) {
      const char* kind = device.gpu ? "GPU" : "CPU";
      const bool own = quantity.part == part::gpu || quantity.part == part::rank;
      findings_.untested(
          {"no-limit", device.host, own ? kind : quantity.check, quantity.check, quantity.key});
    }
    rate.slow =
        rate.limit > 0 && rate.windows >= least_windows && quantity.worse(rate.value, rate.limit);
    if (!rate.slow) return;

    Ruling ruling{Verdict::slow, quantity.check};
    ruling.quantity = quantity.key;
    ruling.time = rate.time;
    ruling.detail =
        formatted("the {} is too {}: {} stayed at or {} {:.5g} {} for {} measurements, against {}",
                  quantity.label, quantity.more_is_better ? "low" : "high", quantity.key,
                  quantity.more_is_better ? "under" : "over", rate.value, quantity.unit,
                  least_windows, source);
    if (part::is_link(quantity.part)) {
      ruling.detail =
          formatted("the {} is too {}: {} came to {:.5g} {} in {} measurements, against {}",
                    quantity.label, quantity.more_is_better ? "low" : "high", quantity.key,
                    rate.value, quantity.unit, rate.windows, source);
    }
    if (!excuse.empty() || confinement_explains(device, quantity, rate)) {
      ruling.verdict = Verdict::incomplete;
      ruling.detail +=
          ". The set-up explains it: " + (excuse.empty() ? device.confinement : excuse);
    } else if (part::is_link(quantity.part)) {
      return slow_ends.push_back({&rate, ruling});
    } else if (quantity.part == part::pair) {
      return slow_peers_.rule(rate, ruling);
    } else if (quantity.part == part::machine) {
      return findings_.add(ruling);
    }
    findings_.add(device, ruling, {}, rate.limit);
  }

  Findings& findings_;
  const Evidence& evidence_;
  SlowPeers slow_peers_{findings_};
  References floors_;
  References baseline_;
  std::set<Index> bought_adapters_;
};

void judge_rates(Findings& findings, std::vector<Rate> rates) {
  SpeedJudge judge(findings);
  judge.judge(rates);
  judge_links(findings, rates, judge.slow_ends);
}

/// Gives each device's figure for each quantity, which has not been judged yet.
std::vector<Rate> rates_of(const Evidence& evidence) {
  std::map<std::string, std::string> classes;
  for (const NodeFacts& node : evidence.nodes) classes[node.host] = node.node_class;
  std::map<std::pair<Index, std::string>, std::vector<Measurement>> windows;
  for (const Measurement& each : evidence.measurements) {
    if (each.quantity != peer_rate) windows[{each.device, each.quantity}].push_back(each);
  }
  std::vector<Rate> rates = rates_between_gpus(evidence);
  for (Rate& rate : rates) {
    rate.node_class = classes[evidence.devices[rate.device].host];
    rate.tolerance = evidence.terms.tolerance;
  }
  std::map<std::string, Index> gpus;  // by host
  std::map<std::string, std::set<Index>> ranks;
  for (const DeviceFacts& device : evidence.devices) {
    if (device.rank < 0) continue;
    gpus[device.host] += device.gpu ? 1 : 0;
    ranks[device.host].insert(device.rank);
  }
  for (const auto& [key, measurements] : windows) {
    const DeviceFacts& device = evidence.devices.at(key.first);
    const Quantity quantity = evidence.quantity(key.second);
    Rate& rate = rates.emplace_back();
    std::tie(rate.device, rate.quantity) = key;
    rate.node_class = classes[device.host];
    rate.setting = quantity.part != part::node ? device.group
                   : evidence.nodes.size() > 1 ? "between nodes"
                                               : within_a_node;
    if (quantity.part == part::pair)
      rate.setting = formatted("{} × {}", gpus[device.host], device.model);
    // Its rate is the sum of a node's ranks.
    if (quantity.check == "fabric")
      rate.setting += ", with " + counted(std::ssize(ranks[device.host]), "rank");
    rate.tolerance = evidence.terms.tolerance;
    summarise(measurements, quantity, rate);
  }
  return rates;
}

/// A floor that nothing measured leaves its node incomplete if the floor's check ran there. If the
/// check did not run, or could not test a network, the floor is only listed as untested.
void judge_unmeasured_floors(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  if (evidence.floors.empty()) return;
  using Topics = std::set<std::pair<std::string, std::string>>;  // each with its host
  const auto host_of = [&](const auto& row) { return evidence.devices.at(row.device).host; };
  Topics measured;
  Topics checked;
  for (const Measurement& each : evidence.measurements)
    measured.emplace(host_of(each), each.quantity);
  for (const Tally& tally : evidence.tallies) checked.emplace(host_of(tally), tally.check);
  for (const Incident& incident : evidence.incidents) {
    if (incident.device >= 0) checked.erase({host_of(incident), incident.check});
  }
  for (const Reference& floor : evidence.floors) {
    const Quantity quantity = evidence.quantity(floor.quantity);
    const bool applies = !part::is_link(quantity.part) || evidence.nodes.size() > 1;
    for (const NodeFacts& node : evidence.nodes) {
      if (node.node_class != floor.owner ||
          (applies && measured.contains({node.host, quantity.key})))
        continue;
      findings.untested({"no-measurement", node.host, "", quantity.check, quantity.key});
      if (!applies || !evidence.terms.finished || !checked.contains({node.host, quantity.check}))
        continue;
      const std::string detail =
          formatted("its class has a floor for {}, but this run did not measure the {}",
                    quantity.key, quantity.label);
      findings.add(
          {Verdict::incomplete, floors_check, detail, node.host, node.rank, "", quantity.key});
    }
  }
}

}  // namespace

void judge_speeds(Findings& findings) {
  judge_rates(findings, rates_of(findings.evidence));
  judge_unmeasured_floors(findings);
}

Judgement judge_speeds_alone(const Evidence& evidence, const std::vector<Rate>& rates) {
  Findings findings(evidence);
  if (rates.empty()) {
    judge_speeds(findings);
  } else {
    judge_rates(findings, rates);
  }
  return findings.close();
}

std::vector<Rate> judged_rates(const Evidence& evidence) {
  Findings unused(evidence);
  std::vector<Rate> rates = rates_of(evidence);
  SpeedJudge(unused).judge(rates);
  return rates;
}

std::vector<Reference> baseline_of(const Evidence& evidence) {
  std::vector<Reference> references;
  std::set<std::pair<std::string, std::string>> groups;
  for (const Rate& rate : judged_rates(evidence)) {
    if (rate.like_devices == 0 || !evidence.quantity(rate.quantity).judged) continue;
    references.push_back(
        {name_of_device(evidence.devices[rate.device], rate), rate.quantity, rate.typical});
    if (groups.emplace(name_of_peers(rate), rate.quantity).second)
      references.push_back({name_of_peers(rate), rate.quantity, rate.median});
  }
  return references;
}

}  // namespace rowgemm::accept
