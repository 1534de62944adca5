// To add a check, write its function in a new file of this folder, and give it a row here.

#include "accept/checks/table.hpp"

#include "accept/checks/peers.hpp"
#include "accept/judge/peers.hpp"
#include "accept/session.hpp"

namespace rowgemm::accept {

RunCheck check_compute, check_memory, check_link, check_peers, check_network, check_adapters,
    check_fabric, check_storage;

namespace {

std::vector<Quantity> rates_of_each_precision() {
  std::vector<Quantity> rates;
  for (const std::string& precision : precision_names()) {
    rates.push_back({precision + "-gflops", precision + " rate", "GFLOP/s"});
    rates.push_back(
        {precision + "-gflops-per-watt", precision + " rate per watt", "GFLOP/J", false});
    rates.push_back({precision + "-cublas-gflops", precision + " rate with cuBLAS", "GFLOP/s"});
    rates.back().part = part::gpu;
  }
  return rates;
}

/// A figure that depends on the distance to the partners, or on the size of the job.
Quantity held_to_floors_only(const char* key, const char* label, const char* unit,
                             bool more_is_better) {
  return {key, label, unit, true, more_is_better, {}, {}, false};
}

}  // namespace

const std::vector<Check>& all_checks() {
  static const std::vector<Check> table{
      {{.name = "compute",
        .part = part::device,
        .description = "Each device multiplies the same matrices again and again, and must give "
                       "the same bits every time.",
        .required = true,
        .load = load::size},
       70,
       rates_of_each_precision(),
       check_compute},
      {{.name = "memory",
        .part = part::device,
        .description =
            "Each device's memory is filled with products, which are then read back and checked.",
        .required = true,
        .load = load::bytes},
       15,
       {{"memory-gbs", "memory bandwidth", "GB/s"}},
       check_memory},
      {{.name = "link",
        .part = part::gpu,
        .description = "Copies between a node's memory and each of its GPUs are timed and checked.",
        .required = true,
        .needs = "a GPU"},
       4,
       {{"upload-gbs", "upload rate", "GB/s"}, {"download-gbs", "download rate", "GB/s"}},
       check_link},
      {{.name = "peers",
        .part = part::pair,
        .description = "The GPUs of a node copy from each other in pairs, and then add up their "
                       "data through NCCL. Every copy and every sum is checked.",
        .needs = "two GPUs in a node, joined by NVLink or PCIe"},
       5,
       {{peer_rate, "GPU-to-GPU rate", "GB/s"}, {all_reduce_rate, "NCCL bus bandwidth", "GB/s"}},
       check_peers,
       has_peers},
      {{.name = "network",
        .part = part::node,
        .description = "Nodes exchange checked messages in pairs, and then multiply together.",
        .required = true,
        .needs = "several ranks"},
       8,
       {{"network-gbs", "network rate", "GB/s"}},
       check_network},
      {{.name = "adapters",
        .part = part::adapter,
        .description =
            "Each network adapter alone exchanges checked messages with those of other nodes.",
        .needs = "libfabric, and several nodes that each have a network namespace of their own"},
       10,
       {{"adapter-send-gbs", "adapter send rate", "GB/s"},
        {"adapter-receive-gbs", "adapter receive rate", "GB/s"},
        held_to_floors_only("adapter-latency-us", "adapter latency", "µs", false)},
       check_adapters,
       [](const Session& session) {
         return std::ranges::count(session.results.acceptance->nodes, true,
                                   &NodeFacts::ports_listed) > 1;
       }},
      {{.name = "fabric",
        .part = part::node,
        .description = "All ranks of all nodes exchange checked messages at once, in pairs across "
                       "the machine and then all together.",
        .needs = "several nodes"},
       6,
       {{"fabric-gbs", "fabric rate", "GB/s"},
        held_to_floors_only("fabric-latency-us", "fabric latency", "µs", false),
        held_to_floors_only("fabric-tail-us", "fabric tail latency", "µs", false),
        held_to_floors_only("all-reduce-gbs", "all-reduce rate", "GB/s", true),
        held_to_floors_only("all-to-all-gbs", "all-to-all rate", "GB/s", true)},
       check_fabric,
       [](const Session& session) { return session.results.acceptance->nodes.size() > 1; }},
      {{.name = "storage",
        .part = part::machine,
        .description = "Data that is written to the file system must come back intact. This blames "
                       "no node, and its speed is not judged.",
        .needs = "an output (-o) that can be written"},
       3,
       {{"write-gbs", "storage write rate", "GB/s", false},
        {"read-gbs", "storage read rate", "GB/s", false}},
       check_storage,
       [](const Session& session) { return session.output.has_value(); }},
  };
  return table;
}

std::vector<std::string> check_names() {
  std::vector<std::string> names;
  for (const Check& check : all_checks()) names.push_back(check.facts.name);
  return names;
}

std::vector<Quantity> all_quantities() {
  std::vector<Quantity> all;
  for (const Check& check : all_checks()) {
    const auto add = [&](const char* key, const char* label, const std::string& owner) {
      for (const Quantity& each : check.quantities) {
        if (!each.part.empty() && each.part != owner) continue;
        all.push_back({key + each.key, label + each.label, each.unit, each.judged,
                       each.more_is_better, check.facts.name, owner, each.compared});
      }
    };
    if (check.facts.tests_devices()) add("gpu-", "GPU ", part::gpu);
    if (check.facts.part == part::device) add("cpu-", "CPU ", part::rank);
    if (!check.facts.tests_devices()) add("", "", check.facts.part);
  }
  return all;
}

void describe_checks(Evidence& evidence) {
  for (const Check& check : all_checks()) evidence.checks.push_back(check.facts);
  evidence.quantities = all_quantities();
}

}  // namespace rowgemm::accept
