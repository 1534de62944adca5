#include "accept/signoff/gaps.hpp"

#include <algorithm>

#include "accept/judge/judge.hpp"
#include "model/precision.hpp"

namespace rowgemm::accept {
namespace {

/// A sign-off works these kinds out anew, from what ran.
bool is_superseded(const Gap& gap) {
  return gap.kind == "out-of-reach" || gap.kind == "cannot-run" || gap.kind == "left-out";
}

/// A run that does not list a gap closes it only if the run has looked into this topic on that
/// node.
std::string topic_of(const Gap& gap) {
  if (!gap.quantity.empty()) return gap.quantity;
  if (gap.kind == "omitted") return gap.check;
  return gap.kind == "one-node" ? part::node : load::size;
}

Gap on_host(Gap gap, const std::string& host) {
  gap.host = host;
  return gap;
}

}  // namespace

void Gaps::enter(const Evidence& run) {
  std::map<std::string, Visit> visits;
  for (const Gap& gap : run.gaps) {
    if (!is_superseded(gap)) visits[gap.host].listed.insert(on_host(gap, ""));
  }
  const auto look_into = [&](Index device, const std::string& check, const std::string& topic) {
    // Messages within one node say nothing of its network.
    if (run.check(check).part != part::node || run.nodes.size() > 1)
      visits[run.devices.at(device).host].topics.insert(topic);
  };
  for (const Measurement& each : run.measurements)
    look_into(each.device, each.check, each.quantity);
  for (const Tally& tally : run.tallies) {
    const CheckFacts& check = run.check(tally.check);
    if (tally.repeats == 0) continue;
    look_into(tally.device, tally.check, tally.check);
    look_into(tally.device, tally.check, check.load.empty() ? check.part : check.load);
  }
  const std::set<Gap> general = visits[""].listed;
  general_.insert(general.begin(), general.end());
  for (const NodeFacts& facts : run.nodes) {
    Visit& visit = visits[facts.host];
    visit.listed.insert(general.begin(), general.end());
    Node& node = nodes_[facts.host];
    node.listed.insert(visit.listed.begin(), visit.listed.end());
    if (!run.terms.finished) continue;
    if (visit.topics.contains(load::size))
      node.precisions.insert(run.terms.precisions.begin(), run.terms.precisions.end());
    node.visits.push_back(std::move(visit));
  }
}

void Gaps::keep_speeds_among(const std::vector<Gap>& pooled, const Evidence& table) {
  const std::set<Gap> left(pooled.begin(), pooled.end());
  for (auto& entry : nodes_) {
    std::erase_if(entry.second.listed, [&](const Gap& gap) {
      return gap.kind == "no-limit" && !part::is_link(table.check(gap.check).part) &&
             !left.contains(on_host(gap, entry.first));
    });
  }
}

std::vector<Gap> Gaps::open(const std::string& only_host) const {
  std::map<Gap, std::vector<std::string>> hosts_of;
  std::size_t shown = 0;
  for (const auto& [host, node] : nodes_) {
    if (!only_host.empty() && host != only_host) continue;
    ++shown;
    for (const Gap& gap : node.listed) {
      const auto closes = [&](const Visit& visit) {
        return visit.topics.contains(topic_of(gap)) && !visit.listed.contains(gap);
      };
      if (std::ranges::none_of(node.visits, closes)) hosts_of[gap].push_back(host);
    }
    std::vector<std::string> precisions;
    for (const std::string& name : rowgemm::precision_names()) {
      if (node.precisions.contains(name)) precisions.push_back(name);
    }
    hosts_of[out_of_reach(precisions)].push_back(host);
  }

  std::vector<Gap> gaps;
  for (auto& [gap, hosts] : hosts_of) {
    if (hosts.size() == shown && (general_.contains(gap) || is_superseded(gap))) hosts = {""};
    for (const std::string& host : hosts) gaps.push_back(on_host(gap, host));
  }
  return gaps;
}

}  // namespace rowgemm::accept
