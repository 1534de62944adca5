// Tells a faulty GPU from a faulty pair. A GPU is at fault if it is so with all of its partners.

#include "accept/judge/peers.hpp"

#include <algorithm>

#include "accept/judge/sentences.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

std::string pair_name(const DeviceFacts& one, const DeviceFacts& other) {
  return std::min(one.id, other.id) + "," + std::max(one.id, other.id);
}

/// One direction between two GPUs. It is as fast as its best window.
struct PeerRoute {
  double rate = 0;
  Index windows = 0;
  double time = 0;
};

/// All the routes of one GPU.
struct Ends {
  double best_out = 0;
  double best_in = 0;
  std::set<Index> partners;
};

/// Behind a switch all GPUs are equally near each other. Elsewhere a healthy pair may be ten times
/// as fast as another, so a GPU is like only those in the same place of other nodes.
std::string setting_of(const DeviceFacts& gpu, Index partners) {
  return gpu.nvswitch ? gpu.model + " on NVSwitch"
                      : formatted("{} at {}, with {}", gpu.model, gpu.pci_address,
                                  counted(partners, "peer"));
}

void rule_on_node(Findings& findings, const DeviceFacts& gpu, Ruling ruling) {
  ruling.host = gpu.host;
  ruling.rank = gpu.rank;
  ruling.replay = replay_on_all_gpus(findings.evidence.terms);
  findings.add(worded(ruling, sighting(ruling, findings.evidence.terms, nullptr)));
}

}  // namespace

std::string replay_on_all_gpus(const Terms& terms) {
  return formatted("rowgemm accept --only peers --host-cores off --seed {} --duration {}s",
                   terms.seed, terms.duration_seconds);
}

std::vector<Rate> rates_between_gpus(const Evidence& evidence) {
  std::map<std::pair<Index, Index>, PeerRoute> routes;  // by sender and receiver
  for (const Measurement& each : evidence.measurements) {
    if (each.quantity != peer_rate) continue;
    PeerRoute& route = routes[{each.partner, each.device}];
    route = {std::max(route.rate, each.value), route.windows + 1, each.time};
  }
  std::erase_if(routes, [](const auto& each) {
    return each.first.first < 0 || each.second.windows < least_windows;
  });
  std::map<Index, Ends> gpus;
  for (const auto& [ends, route] : routes) {
    const auto [from, to] = ends;
    gpus[from].best_out = std::max(gpus[from].best_out, route.rate);
    gpus[to].best_in = std::max(gpus[to].best_in, route.rate);
    gpus[from].partners.insert(to);
    gpus[to].partners.insert(from);
  }

  std::map<Index, Rate> rates;
  const auto clearly_under = [&](double one, double other) {
    return one < (1 - evidence.terms.tolerance / 2) * other;
  };
  // `own` and `other` are the best that each end does in this direction, with any partner.
  const auto charge = [&](Index gpu, Index partner, const PeerRoute& route, double own,
                          double other) {
    const bool explained = clearly_under(other, own) && !clearly_under(route.rate, other);
    const double value = explained ? own : route.rate;
    Rate& rate = rates[gpu];
    if (rate.windows > 0 && rate.value <= value) return;
    const bool of_pair = clearly_under(value, own) || gpus[gpu].partners.size() == 1;
    rate.value = value;
    rate.windows = route.windows;
    rate.time = route.time;
    rate.partner = of_pair ? partner : -1;
  };
  for (const auto& [ends, route] : routes) {
    const auto [from, to] = ends;
    charge(from, to, route, gpus[from].best_out, gpus[to].best_in);
    charge(to, from, route, gpus[to].best_in, gpus[from].best_out);
  }

  std::vector<Rate> all;
  for (auto& [index, rate] : rates) {
    const DeviceFacts& gpu = evidence.devices.at(index);
    rate.device = index;
    rate.quantity = peer_rate;
    rate.setting = setting_of(gpu, std::ssize(gpus[index].partners));
    // Most of a sound GPU's routes may lead to slow ones.
    rate.typical = gpu.nvswitch ? std::min(gpus[index].best_out, gpus[index].best_in) : rate.value;
    all.push_back(rate);
  }
  return all;
}

void SlowPeers::rule(const Rate& rate, Ruling ruling) {
  const Evidence& evidence = findings_.evidence;
  const DeviceFacts& gpu = evidence.devices.at(rate.device);
  ruling.replay = replay_on_all_gpus(evidence.terms);
  if (rate.quantity != peer_rate) {
    // The all-reduce is as slow as the slowest GPU, so it adds nothing to a finding about that.
    if (hosts_.contains(gpu.host)) return;
    ruling.detail = formatted("among the GPUs of {}, {}", gpu.host, ruling.detail);
    ruling.part = all_gpus;
  } else if (rate.partner >= 0) {
    const DeviceFacts& partner = evidence.devices.at(rate.partner);
    ruling.detail = formatted("in the pair with {}, {}", partner.id, ruling.detail);
    ruling.part = pair_name(gpu, partner);
  }
  hosts_.insert(gpu.host);
  findings_.add(gpu, ruling, {}, rate.limit);
}

void judge_damage_between_gpus(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  std::map<Index, std::set<Index>> partners;
  std::map<std::string, std::vector<const Incident*>> all_reduces;  // by host
  std::vector<const Incident*> copies;
  std::set<std::string> explained;  // hosts
  for (const Incident& each : evidence.incidents) {
    if (each.device < 0) continue;
    const std::string& host = evidence.devices.at(each.device).host;
    const bool of_peers = evidence.check(each.check).part == part::pair;
    if (of_peers && each.partner == each.device) {
      all_reduces[host].push_back(&each);
    } else if (of_peers && each.partner >= 0) {
      copies.push_back(&each);
      partners[each.device].insert(each.partner);
      partners[each.partner].insert(each.device);
    }
    if (of_peers && each.partner != each.device && each.verdict >= Verdict::failed)
      explained.insert(host);
  }
  const auto ruling_of = [&](const Incident& each, const std::string& lead) {
    return Ruling{.verdict = each.verdict,
                  .check = each.check,
                  .detail = lead + described(each),
                  .time = each.time,
                  .replay = replay_on_all_gpus(evidence.terms)};
  };

  std::set<std::pair<Index, Index>> named;
  for (const Incident* each : copies) {
    const auto [culprit, other] = partners[each->partner].size() > partners[each->device].size()
                                      ? std::pair(each->partner, each->device)
                                      : std::pair(each->device, each->partner);
    const DeviceFacts& gpu = evidence.devices[culprit];
    if (const std::size_t count = partners[culprit].size(); count > 1) {
      if (named.emplace(culprit, culprit).second)
        findings.add(gpu, ruling_of(*each, formatted("with each of {} other GPUs, ", count)));
    } else if (named.emplace(std::minmax(culprit, other)).second) {
      Ruling ruling =
          ruling_of(*each, formatted("in the pair with {}, ", evidence.devices.at(other).id));
      ruling.part = pair_name(gpu, evidence.devices[other]);
      findings.add(gpu, ruling);
    }
  }
  std::set<std::string> hindered;  // hosts
  for (const Omission& each : evidence.omissions) {
    if (evidence.check(each.check).part == part::pair)
      hindered.insert(evidence.devices.at(each.device).host);
  }
  // A fault on the way spreads to every sum, so only one at the end of the way names a GPU.
  for (const auto& [host, incidents] : all_reduces) {
    if (explained.contains(host)) continue;
    const Incident& first = **std::ranges::max_element(incidents, {}, &Incident::verdict);
    const DeviceFacts& gpu = evidence.devices[first.device];
    if (incidents.size() == 1 && first.verdict == Verdict::wrong) {
      findings.add(gpu, ruling_of(first, "on this GPU alone, "));
    } else {
      Ruling ruling =
          ruling_of(first, formatted("on {} of {}, ", counted(std::ssize(incidents), "GPU"), host));
      // The others wait in vain for a GPU on which NCCL could not run.
      if (first.verdict != Verdict::wrong && hindered.contains(host))
        ruling.verdict = Verdict::incomplete;
      ruling.part = all_gpus;
      rule_on_node(findings, gpu, ruling);
    }
  }
}

}  // namespace rowgemm::accept
