#include <algorithm>
#include <utility>

#include "accept/host_list.hpp"
#include "accept/judge/findings.hpp"
#include "accept/judge/replay.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

using Gpus = std::vector<const DeviceFacts*>;

void fail(Findings& findings, const NodeFacts& node, Verdict verdict, const std::string& detail) {
  findings.add({verdict, "census", detail, node.host, node.rank});
}

/// Says why the run saw fewer GPUs than it wanted, if the node may well have them all.
std::string why_unseen(const NodeFacts& node, const Gpus& gpus, Index wanted) {
  const Index seen = std::ssize(gpus);
  const bool some_are_lost = seen > 0 && !node.absence.empty();
  if (seen >= wanted || some_are_lost) return {};
  if (seen + node.denied_gpus >= wanted) {
    return formatted("it could test only {} of {}, since the run has no permission for {}", seen,
                     counted(wanted, "GPU"), counted(node.denied_gpus, "GPU"));
  }
  if (seen == 0 || node.nvml_gpus < wanted || !gpus.front()->id.starts_with("MIG-")) return {};
  return formatted("CUDA shows this process only {}, so the other GPUs were not tested",
                   counted(seen, "MIG instance"));
}

void hold_to(Findings& findings, const NodeFacts& node, const Gpus& gpus, const NodeClass& bought) {
  const auto lacks = [&](const std::string& found, const std::string& expected) {
    fail(findings, node, Verdict::missing,
         formatted("found {} on {}, but {} expects {}", found, node.host, bought.name, expected));
  };
  if (const std::string why = why_unseen(node, gpus, bought.gpus); !why.empty()) {
    fail(findings, node, Verdict::incomplete, why);
  } else if (std::ssize(gpus) < bought.gpus) {
    lacks(
        counted(std::ssize(gpus), "GPU") + (node.absence.empty() ? "" : " (" + node.absence + ")"),
        std::to_string(bought.gpus));
  }
  for (const DeviceFacts* gpu : gpus) {
    if (gpu->model.find(bought.model) == std::string::npos)
      lacks(gpu->model + " " + gpu->id, bought.model);
    if (bought.nvlinks == 0 || gpu->rank < 0 || gpu->nvlinks >= bought.nvlinks) continue;
    const bool known = gpu->nvlinks >= 0;
    findings.add({.verdict = known ? Verdict::missing : Verdict::incomplete,
                  .check = "census",
                  .detail = formatted("found {} up on {}, but {} expects {}",
                                      known ? counted(gpu->nvlinks, "NVLink")
                                            : "no way to count the NVLinks that are",
                                      gpu->id, bought.name, bought.nvlinks),
                  .host = node.host,
                  .rank = node.rank,
                  .replay = replay_for_nvlinks(bought.nvlinks),
                  .part = gpu->id});
  }
  if (node.cpu_model.find(bought.cpu_model) == std::string::npos)
    lacks(node.cpu_model, bought.cpu_model);
  if (node.cores < bought.cores) lacks(counted(node.cores, "core"), std::to_string(bought.cores));
  // Firmware and the kernel keep up to 3% for themselves.
  if (node.memory_bytes < bought.memory_bytes / 100 * 97) {
    lacks(bytes_text(node.memory_bytes) + " of memory", bytes_text(bought.memory_bytes));
  }
}

/// Holds NVML's count to what was asked for. Unlike CUDA's, it covers the GPUs of other jobs too.
void hold_count_to(Findings& findings, const NodeFacts& node, Index wanted,
                   const std::string& asker) {
  if (wanted <= 0 || node.nvml_gpus >= wanted) return;
  if (node.nvml_gpus < 0) {
    fail(findings, node, Verdict::incomplete,
         "the GPUs cannot be counted: NVML (libnvidia-ml.so.1) is absent or may not be used");
  } else {
    fail(findings, node, Verdict::missing,
         formatted("NVML counts {} on {}, but {} expects {}", counted(node.nvml_gpus, "GPU"),
                   node.host, asker, wanted));
  }
}

void judge_node(Findings& findings, const NodeFacts& node, const Gpus& gpus) {
  const Evidence& evidence = findings.evidence;
  findings.tested(node.host, "census");
  for (NodeClass bought : evidence.classes) {
    if (bought.name != node.node_class) continue;
    bought.name = "class " + bought.name;
    if (evidence.terms.node_gpus >= 0)
      hold_count_to(findings, node, std::exchange(bought.gpus, 0), bought.name);
    hold_to(findings, node, gpus, bought);
  }
  hold_count_to(findings, node, evidence.terms.node_gpus, "--node-gpus");
  hold_to(findings, node, gpus, {"--expect-gpus", "", evidence.terms.expect_gpus, "", "", 0, 0});
  if (!evidence.classes.empty() && node.node_class.empty()) {
    fail(findings, node, Verdict::incomplete, "no class lists this host: add it to one");
  }
  if (node.cuda_error != 0 && node.nvml_gpus > 0) {
    fail(findings, node, Verdict::failed,
         formatted("NVML counts {} on {}, but CUDA cannot start: {}",
                   counted(node.nvml_gpus, "GPU"), node.host, node.absence));
  } else if (node.driver_fault) {
    fail(findings, node, Verdict::incomplete,
         "it has NVIDIA's driver but shows no GPU: " + node.absence);
  }
  if (gpus.empty()) findings.untested({"no-gpus", node.host, node.absence});
  for (const DeviceFacts* gpu : gpus) {
    if (gpu->rank >= 0) continue;
    fail(findings, node, Verdict::incomplete,
         formatted("nothing tested {}: start one rank per GPU, or one process without a "
                   "launcher, with a GPU back end",
                   gpu->id));
  }
}

void judge_absent_hosts(Findings& findings) {
  HostNames present;
  for (const NodeFacts& node : findings.evidence.nodes) present.add(node.host);
  for (const std::string& host : expand_hosts(findings.evidence.terms.expect_hosts)) {
    if (present.has(host)) continue;
    present.add(host);
    findings.add({Verdict::missing, "census",
                  formatted("{} was expected, but is not in the run", host), host});
  }
  for (const NodeClass& bought : findings.evidence.classes) {
    for (const std::string& host : expand_hosts(bought.hosts)) {
      if (present.has(host)) continue;
      if (findings.evidence.terms.whole_machine) {
        findings.add({Verdict::missing, "census",
                      formatted("{} is listed in class {}, but never appeared", host, bought.name),
                      host});
      } else {
        findings.untested({"absent-host", host});
      }
    }
  }
}

void note_odd_versions(Findings& findings) {
  // For each component, such as the driver, this lists the hosts on which each version was seen.
  std::map<std::string, std::map<std::string, std::vector<std::string>>> versions;
  for (const NodeFacts& node : findings.evidence.nodes) {
    versions["Linux"][node.os_release].push_back(node.host);
    versions["build"][node.build].push_back(node.host);
  }
  for (const DeviceFacts& device : findings.evidence.devices) {
    if (!device.driver.empty()) versions["driver"][device.driver].push_back(device.host);
    if (!device.vbios.empty())
      versions[device.model + " VBIOS"][device.vbios].push_back(device.host);
  }
  for (const auto& [what, hosts_by_version] : versions) {
    const auto usual = std::max_element(
        hosts_by_version.begin(), hosts_by_version.end(),
        [](const auto& one, const auto& other) { return one.second.size() < other.second.size(); });
    for (const auto& [version, hosts] : hosts_by_version) {
      if (version == usual->first) continue;
      for (const std::string& host : hosts)
        findings.note(formatted("{} is {}, where most have {}", what, version, usual->first), host);
    }
  }
}

}  // namespace

void judge_census(Findings& findings) {
  std::map<std::string, Gpus> gpus;
  for (const DeviceFacts& device : findings.evidence.devices) {
    if (device.gpu) gpus[device.host].push_back(&device);
    if (!device.note.empty())
      findings.note(formatted("{}: {}", device.id, device.note), device.host);
  }
  for (const NodeFacts& node : findings.evidence.nodes) judge_node(findings, node, gpus[node.host]);
  if (findings.evidence.classes.empty()) findings.untested({"no-class"});
  judge_absent_hosts(findings);
  note_odd_versions(findings);
}

}  // namespace rowgemm::accept
