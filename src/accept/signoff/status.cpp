#include "accept/signoff/status.hpp"

#include "accept/judge/sentences.hpp"
#include "accept/request.hpp"
#include "accept/signoff/retest.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {

Ruling Failure::cited(const std::string& lead) const {
  Ruling named = ruling;
  for (std::string* text : {&named.summary, &named.message})
    text->insert(0, lead + run->first + ": ");
  return named;
}

std::set<std::string> Failure::hosts() const {
  if (!ruling.host.empty()) return {ruling.host};
  std::set<std::string> all;
  for (const NodeFacts& node : evidence().nodes) all.insert(node.host);
  return all;
}

void Status::tell(const std::string& event) {
  if (!contains(history, event)) history.push_back(event);
}

void owe(Statuses& statuses, const std::string& host, const std::string& check,
         const StoredRun& run, const std::string& why) {
  statuses[{host, check}].open.push_back({worded({Verdict::incomplete, check, why, host}), &run});
}

void spread_doubts(Statuses& statuses, const Evidence& table) {
  std::map<std::pair<std::string, std::string>, const StoredRun*> doubts;  // by check and file
  for (const auto& [key, status] : statuses) {
    for (const Failure& failure : status.open) {
      if (doubts_every_node(failure.ruling, table))
        doubts[{key.second, failure.run->first}] = failure.run;
    }
  }
  for (const auto& [key, run] : doubts) {
    for (const NodeFacts& node : run->second.acceptance->nodes) {
      owe(statuses, node.host, key.first, *run,
          formatted(
              "a fault that blames no node is open, so test {} again with the rest of that run",
              node.host));
    }
  }
}

std::vector<Ruling> waive_wrong_bits(Statuses& statuses,
                                     const std::map<std::string, std::string>& reasons,
                                     const std::string& only_host) {
  std::vector<Ruling> passes;
  std::map<std::string, std::string> unused = reasons;
  std::string advice;
  for (auto& entry : statuses) {
    Status& status = entry.second;
    std::erase_if(status.open, [&](const Failure& failure) {
      if (failure.ruling.verdict != Verdict::wrong) return false;
      const std::set<std::string> hosts = failure.hosts();
      if (failure.ruling.host.empty()) advice = fold_hosts(hosts);
      std::set<std::string> given;
      for (const std::string& host : hosts) {
        if (!reasons.contains(host)) return false;
        given.insert(reasons.at(host));
      }
      if (given.empty()) return false;
      for (const std::string& host : hosts) unused.erase(host);
      const std::string reason = joined({given.begin(), given.end()}, "; ");
      Ruling waived = failure.cited(formatted("wrong bits waived ({}). ", reason));
      waived.verdict = Verdict::pass;
      waived.waiver = reason;
      if (only_host.empty() || hosts.contains(only_host)) passes.push_back(waived);
      status.tell(formatted("wrong in {}, waived: {}", failure.run->first, reason));
      return true;
    });
  }
  if (unused.empty()) return passes;
  throw Error(
      Verdict::invalid,
      formatted("--waive: no open finding of wrong bits blames {}{}", unused.begin()->first,
                advice.empty() ? "" : ". To waive one that blames no node, name all of " + advice));
}

}  // namespace rowgemm::accept
