#include "accept/judge/judge.hpp"

#include <algorithm>

#include "accept/judge/findings.hpp"
#include "accept/judge/peers.hpp"
#include "accept/judge/ports.hpp"
#include "accept/judge/replay.hpp"
#include "accept/judge/sentences.hpp"
#include "accept/request.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

std::string name_of_end(const DeviceFacts& end) {
  return end.adapter.empty() ? formatted("rank {} on {}", end.rank, end.host)
                             : formatted("{} on {}", end.adapter, end.host);
}

/// Damaged messages blame an end that had them with several partners. Otherwise either end, or
/// anything between them, may be at fault.
void judge_transfers(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  const std::vector<DeviceFacts>& devices = evidence.devices;
  std::vector<Incident> incidents;
  std::map<Index, std::set<Index>> partners;
  for (const Incident& incident : evidence.incidents) {
    if (incident.partner < 0 || evidence.check(incident.check).part == part::pair) continue;
    // A port that is at fault already, as one that lost its link is, explains a transfer that
    // broke.
    if (incident.verdict == Verdict::failed && (findings.is_blamed(devices.at(incident.device)) ||
                                                findings.is_blamed(devices.at(incident.partner))))
      continue;
    incidents.push_back(incident);
    partners[incident.device].insert(incident.partner);
    partners[incident.partner].insert(incident.device);
  }
  // Adapters come first, so that the findings on their nodes can name them.
  std::stable_partition(incidents.begin(), incidents.end(), [&](const Incident& each) {
    return !devices.at(each.device).adapter.empty();
  });
  std::set<std::pair<Index, Verdict>> blamed;
  for (const Incident& incident : incidents) {
    const DeviceFacts& to = devices.at(incident.device);
    const DeviceFacts& from = devices.at(incident.partner);
    const std::size_t of_receiver = partners[incident.device].size();
    const std::size_t of_sender = partners[incident.partner].size();
    const Index culprit = of_sender > of_receiver ? incident.partner : incident.device;
    Ruling ruling{incident.verdict, incident.check, described(incident)};
    if (std::max(of_receiver, of_sender) < 2) {
      ruling.detail = formatted("from {} to {}, {}. No other pair tells which end is at fault",
                                name_of_end(from), name_of_end(to), ruling.detail);
      ruling.replay = replay_on(evidence, {from.host, to.host}, to, ruling, 0);
      findings.add(ruling);
    } else if (blamed.emplace(culprit, incident.verdict).second) {
      ruling.detail =
          formatted("with each of {} partners, {}", partners[culprit].size(), ruling.detail);
      ruling.time = incident.time;
      ruling.part = findings.network_part(devices[culprit]);
      findings.add(devices[culprit], ruling);
    }
  }
}

void judge_incidents(Findings& findings) {
  for (const Incident& incident : findings.evidence.incidents) {
    if (incident.partner >= 0) continue;
    Ruling ruling{incident.verdict, incident.check, described(incident)};
    if (incident.device < 0) {
      ruling.summary = ruling.message = ruling.detail;
      findings.add(ruling);
      continue;
    }
    const DeviceFacts& device = findings.evidence.devices.at(incident.device);
    if (findings.evidence.check(incident.check).part == part::machine) {
      ruling.detail =
          formatted("as rank {} saw it, {}. This blames no node", device.rank, ruling.detail);
      findings.add(ruling);
      continue;
    }
    // A check that was refused memory or a library has not run, which says nothing of the device.
    if (ruling.verdict == Verdict::invalid) ruling.verdict = Verdict::incomplete;
    ruling.time = incident.time;
    findings.add(device, ruling, incident.precision);
  }
}

void judge_coverage(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  const std::vector<std::string>& checks = evidence.terms.checks;
  std::map<std::string, std::set<Index>> done;
  for (const Tally& tally : evidence.tallies) {
    if (tally.repeats == 0) continue;
    done[tally.check].insert(tally.device);
    // Messages within one node say nothing of its network.
    if (evidence.check(tally.check).part != part::node || evidence.nodes.size() > 1)
      findings.tested(evidence.devices.at(tally.device).host, tally.check);
  }
  std::set<Index> excused;
  for (const Incident& incident : evidence.incidents) excused.insert(incident.device);
  if (!evidence.terms.finished) {
    findings.untested({"unfinished"});
    if (excused.empty())
      findings.add({Verdict::incomplete, "signal", "the run has not come to its end"});
    return;
  }
  for (Index index = 0; index < std::ssize(evidence.devices); ++index) {
    const DeviceFacts& device = evidence.devices[index];
    if (device.rank < 0 || !device.adapter.empty()) continue;
    findings.tested(device.host, "watchdog");
    for (const CheckFacts& check : evidence.checks) {
      const bool applies = check.part == part::device || (check.part == part::gpu && device.gpu);
      if (applies && contains(checks, check.name) && !done[check.name].contains(index) &&
          !excused.contains(index))
        findings.add(device, {Verdict::incomplete, check.name, "nothing was verified"});
    }
  }
  for (const CheckFacts& check : evidence.checks) {
    if (check.part == part::device || !contains(checks, check.name) || done.contains(check.name))
      continue;
    const bool omitted = std::ranges::count(evidence.omissions, check.name, &Omission::check) > 0;
    if (check.part == part::machine || (check.part == part::pair && !omitted) ||
        (part::is_link(check.part) && !check.required))
      findings.untested({"cannot-run", "", check.needs, check.name});
    if ((evidence.terms.checks_named || done.empty()) && excused.empty())
      findings.add({Verdict::incomplete, check.name,
                    "--only asks for this check, but it needs " + check.needs});
  }
}

void list_limits(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  for (const CheckFacts& check : evidence.checks) {
    if (!contains(evidence.terms.checks, check.name))
      findings.untested({"left-out", "", "", check.name});
  }
  for (const Omission& each : evidence.omissions) {
    findings.untested(
        {"omitted", evidence.devices.at(each.device).host, each.reason, each.check, each.quantity});
  }
  if (evidence.nodes.size() < 2) findings.untested({"one-node"});
  findings.untested(out_of_reach(evidence.terms.precisions));
  std::set<std::string> with_cores;
  for (const DeviceFacts& device : evidence.devices) {
    if (device.is_cores()) with_cores.insert(device.host);
  }
  for (const NodeFacts& node : evidence.nodes) {
    if (!with_cores.contains(node.host)) findings.untested({"no-cores", node.host});
  }
}

}  // namespace

Gap out_of_reach(const std::vector<std::string>& precisions) {
  const std::string others =
      "precisions other than " + joined(precisions, precisions.size() > 2 ? ", " : " and ");
  return {"out-of-reach", "", precisions.empty() ? "every precision" : others};
}

Judgement judge(const Evidence& evidence) {
  Findings findings(evidence);
  judge_incidents(findings);
  judge_ports(findings);
  judge_transfers(findings);
  judge_damage_between_gpus(findings);
  judge_census(findings);
  judge_coverage(findings);
  judge_speeds(findings);
  judge_telemetry(findings);
  judge_state(findings);
  list_limits(findings);
  return findings.close();
}

Incident incident_of(const Evidence& evidence, const Finding& finding, double time) {
  Incident incident{-1, finding.check, finding.verdict, finding.message, time};
  for (Index index = 0; finding.rank >= 0 && index < std::ssize(evidence.devices); ++index) {
    const DeviceFacts& device = evidence.devices[index];
    if (device.rank == finding.rank && (incident.device < 0 || finding.part == device.id))
      incident.device = index;
  }
  return incident;
}

void adopt(Results& results, const Judgement& judgement) {
  results.verdict = Verdict::pass;
  results.findings.clear();
  for (const Ruling& ruling : judgement.rulings) {
    if (ruling.verdict != Verdict::pass || !ruling.waiver.empty())
      results.add({ruling.verdict, ruling.check, ruling.rank, ruling.host, ruling.message,
                   ruling.part.empty() ? ruling.device : ruling.part, ruling.quantity});
  }
  for (const std::string& note : judgement.notes) results.note(note);
  results.acceptance->rulings = judgement.rulings;
  results.acceptance->rates = judgement.rates;
  results.acceptance->gaps = judgement.gaps;
  results.acceptance->untested = judgement.untested;
}

}  // namespace rowgemm::accept
