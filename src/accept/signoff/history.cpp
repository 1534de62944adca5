#include "accept/signoff/history.hpp"

#include <algorithm>
#include <tuple>

#include "model/acceptance/evidence.hpp"

namespace rowgemm::accept {

void sort_by_time(std::vector<StoredRun>& runs) {
  std::ranges::sort(runs, {}, [](const StoredRun& run) {
    const Terms& terms = run.second.acceptance->terms;
    return std::tie(run.second.time, terms.started_seconds, run.second.verdict, terms.run,
                    run.first);
  });
}

std::set<std::string> listed_hosts(const std::vector<StoredRun>& runs) {
  std::set<std::string> lists;
  for (const StoredRun& run : runs) {
    for (const NodeClass& bought : run.second.acceptance->classes) lists.insert(bought.hosts);
  }
  std::set<std::string> hosts;
  for (const std::string& list : lists) hosts.merge(expand_hosts(list));
  return hosts;
}

HostNames names_in(const std::vector<StoredRun>& runs, const std::set<std::string>& others) {
  // The sources of a name are ranked: a node in a Slurm job, any other node, and an absent host.
  std::set<std::tuple<int, std::size_t, std::string>> ranked;
  for (const auto& [file, run] : runs) {
    for (const NodeFacts& node : run.acceptance->nodes)
      ranked.emplace(run.slurm_job.empty() ? 1 : 0, node.host.size(), node.host);
    for (const Ruling& ruling : run.acceptance->rulings)
      ranked.emplace(2, ruling.host.size(), ruling.host);
  }
  HostNames names;
  for (const auto& [source, length, name] : ranked) names.add(name);
  for (const std::string& name : others) names.add(name);
  return names;
}

void rename_hosts(Evidence& run, const HostNames& names) {
  // The id of a rank's cores starts with the name of their host.
  const auto rename = [&](std::string& host, std::string& id) {
    if (id.starts_with(host + "/")) id.replace(0, host.size(), names(host));
    host = names(host);
  };
  for (DeviceFacts& device : run.devices) rename(device.host, device.id);
  for (Ruling& ruling : run.rulings) rename(ruling.host, ruling.device);
  for (NodeFacts& node : run.nodes) node.host = names(node.host);
  for (Gap& gap : run.gaps) gap.host = names(gap.host);
}

void renumber(Evidence& evidence, const std::function<Index(Index)>& place) {
  const auto in_table = [&](const char*, auto& rows) {
    for (auto& row : rows) {
      if (row.device >= 0) row.device = place(row.device);
      if constexpr (requires { row.partner; })
        row.partner = row.partner < 0 ? -1 : place(row.partner);
    }
    std::erase_if(rows, [](const auto& row) { return row.device < 0; });
  };
  Observations::fields(evidence, in_table);
  in_table("rates", evidence.rates);
}

}  // namespace rowgemm::accept
