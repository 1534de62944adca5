// Judges a run that was killed, from the last that each rank's journal says. A journal that ends
// early shows a dead rank or a slow file system, and only a second witness can tell which.

#include <algorithm>
#include <map>
#include <set>

#include "accept/judge/judge.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// Journals that end closer together than this are taken to end together.
constexpr double margin_seconds = 0.5;
/// The watchdog notices a rank's silence at most this much later than its journal shows it.
constexpr double heartbeat_lag_seconds = 2.5;

/// Gives the time until which half of the nodes went on, or half of the ranks if there is one node.
double end_of_most(const Evidence& evidence, const std::vector<LastSeen>& ranks) {
  std::map<Index, std::string> hosts;
  for (const DeviceFacts& device : evidence.devices) hosts[device.rank] = device.host;
  std::map<std::string, double> ends;
  for (const LastSeen& seen : ranks)
    ends[evidence.nodes.size() > 1 ? hosts[seen.rank] : std::to_string(seen.rank)] = seen.time;
  std::vector<double> times;
  times.reserve(ends.size());
  for (const auto& [name, time] : ends) times.push_back(time);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// A launcher that loses several ranks at once may kill the rest so soon that all journals end
/// together. It warns the living first, so this finds the ranks that were not warned, if they are
/// all on one node and their journals were being written promptly.
std::vector<Incident> dead_before_warning(const Evidence& evidence,
                                          const std::vector<LastSeen>& ranks) {
  std::vector<Incident> incidents;
  std::set<std::string> hosts;
  for (const LastSeen& seen : ranks) {
    if (seen.warned || seen.signalled) continue;
    const Incident incident = incident_of(
        evidence,
        {Verdict::failed, "watchdog", seen.rank, "",
         formatted("died in phase {}, before the launcher began to end all the other nodes' ranks",
                   seen.phase)},
        seen.time);
    const bool prompt = seen.slowest_mark_seconds < margin_seconds / 5 &&
                        ranks.back().time - seen.time < margin_seconds;
    if (incident.device < 0 || !prompt) return {};
    hosts.insert(evidence.devices[incident.device].host);
    incidents.push_back(incident);
  }
  std::set<Index> all;
  for (const DeviceFacts& device : evidence.devices) {
    if (device.rank >= 0) all.insert(device.rank);
  }
  const bool proven = hosts.size() == 1 && evidence.nodes.size() > 2 && all.size() == ranks.size();
  return proven ? incidents : std::vector<Incident>();
}

}  // namespace

std::vector<Incident> judge_silence(const Evidence& evidence, std::vector<LastSeen> ranks) {
  if (ranks.empty()) return {};
  std::ranges::sort(ranks, {}, &LastSeen::time);
  // A launcher that loses a rank signals the others before it kills them.
  const auto signalled = std::ranges::find(ranks, true, &LastSeen::signalled);
  const double end =
      std::max(end_of_most(evidence, ranks), signalled == ranks.end() ? 0 : signalled->time);
  std::optional<double> unheard;
  for (const LastSeen& seen : ranks) unheard = std::max(unheard, seen.unheard_seconds);

  std::vector<Incident> incidents;
  for (const LastSeen& seen : ranks) {
    const double early = end - seen.time - seen.slowest_mark_seconds;
    const bool still_heard = unheard && *unheard < early - heartbeat_lag_seconds;
    const bool missed = unheard ? *unheard > heartbeat_lag_seconds : early > 1.2;
    if (seen.signalled || early < margin_seconds || still_heard ||
        (signalled == ranks.end() && !missed))
      continue;
    const std::string message = formatted("fell silent in phase {}, {} before the others",
                                          seen.phase, seconds_text(end - seen.time));
    incidents.push_back(
        incident_of(evidence, {Verdict::failed, "watchdog", seen.rank, "", message}, seen.time));
  }
  if (incidents.empty()) incidents = dead_before_warning(evidence, ranks);
  if (!incidents.empty()) return incidents;
  const LastSeen& first = ranks.front();
  const std::string how =
      end - first.time < margin_seconds
          ? formatted("its journals end together after {}, that of rank {} first, in phase {}",
                      seconds_text(first.time), first.rank, first.phase)
          : formatted(
                "the journal of rank {} ends {} before the others, in phase {}. A slow file "
                "system would explain that, so no node is blamed",
                first.rank, seconds_text(end - first.time), first.phase);
  return {{-1, "signal", Verdict::incomplete, "the run was killed, or is still going: " + how,
           first.time}};
}

}  // namespace rowgemm::accept
