#include "accept/gaps.hpp"

#include "accept/court.hpp"
#include "accept/host_list.hpp"
#include "core/text.hpp"

namespace rowgemm::accept {
namespace {

/// Takes apart lines such as "telemetry: NVML gave none (n[1-2])".
Gaps::Sets gaps_by_host(const std::vector<std::string>& untested) {
  Gaps::Sets gaps;
  for (const std::string& line : untested) {
    const std::size_t open = line.ends_with(')') ? line.rfind(" (") : std::string::npos;
    std::set<std::string> hosts;
    try {
      if (open != std::string::npos)
        hosts = expand_hosts(line.substr(open + 2, line.size() - open - 3));
    } catch (const Error&) {
      hosts.clear();  // a name that Slurm would not give: the line stays whole
    }
    if (hosts.empty()) gaps[""].insert(line);
    for (const std::string& host : hosts) gaps[host].insert(line.substr(0, open));
  }
  return gaps;
}

}  // namespace

void Gaps::enter(const Evidence& run, const std::set<std::string>& without_storage) {
  Sets listed = gaps_by_host(run.untested);
  // No run tests NVLink, but the line that says so also names the run's precisions.
  for (const std::string& line : listed[""]) {
    if (line.starts_with("NVLink") && line.size() > out_of_reach_.size()) out_of_reach_ = line;
  }
  std::erase_if(listed[""], [](const std::string& line) { return line.starts_with("NVLink"); });
  for (const std::string& host : without_storage) listed[host].insert("storage");

  const auto narrow = [&](const std::string& host) {
    const std::set<std::string>& now = listed[host];
    std::erase_if(by_host_.try_emplace(host, now).first->second,
                  [&](const std::string& gap) { return !now.contains(gap); });
  };
  narrow("");
  for (const NodeFacts& node : run.nodes) narrow(node.host);
}

void Gaps::compare_speeds(const Evidence& pool) {
  Court court(pool);
  judge_speeds(court);
  Sets left = gaps_by_host(court.close().untested);
  for (auto& [host, gaps] : by_host_) {
    const std::set<std::string>& still = left[host];
    std::erase_if(gaps, [&](const std::string& gap) {
      return gap.ends_with("like devices") && !gap.starts_with("network") && !still.contains(gap);
    });
  }
}

std::vector<std::string> Gaps::lines(Sets hosts_of, const std::string& only_host) const {
  for (const auto& [host, gaps] : by_host_) {
    if (!host.empty() && !only_host.empty() && host != only_host) continue;
    for (const std::string& gap : gaps) hosts_of[gap].insert(host);
  }
  std::vector<std::string> all;
  all.reserve(hosts_of.size() + 1);
  for (const auto& [gap, hosts] : hosts_of)
    all.push_back(hosts.contains("") ? gap : formatted("{} ({})", gap, fold_hosts(hosts)));
  if (!out_of_reach_.empty()) all.push_back(out_of_reach_);
  return all;
}

}  // namespace rowgemm::accept
