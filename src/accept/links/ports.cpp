#include "accept/links/ports.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// Nodes that share a network namespace, as simulated ones do, have no ports of their own.
void choose_nodes(const comm::Communicator& world, Evidence& evidence) {
  const std::vector<std::string> spaces = world.all_gather(platform::network_namespace());
  std::map<std::string, Index> users;
  for (const NodeFacts& node : evidence.nodes) ++users[spaces[node.rank]];
  const bool several = evidence.nodes.size() > 1;
  if (!several && !gpu_system().simulation().empty()) return;
  const bool tested = several && contains(evidence.terms.checks, "adapters");
  for (NodeFacts& node : evidence.nodes) {
    const auto bought = std::ranges::find(evidence.classes, node.node_class, &NodeClass::name);
    const bool expected = bought != evidence.classes.end() && bought->expects_adapters();
    node.ports_listed = (tested || expected) && users[spaces[node.rank]] == 1;
  }
}

}  // namespace

DeviceFacts describe_port(const platform::Port& port, const DeviceFacts& driver) {
  DeviceFacts facts;
  facts.id = formatted("{}/{}", driver.host, port.name);
  facts.host = driver.host;
  facts.rank = driver.rank;
  facts.adapter = port.name;
  facts.model = port.model;
  facts.group = formatted("{}, {}", port.name, port.model);
  facts.pci_address = port.device.filename();
  facts.crowding = driver.crowding;
  return facts;
}

void Adapter::record_state() {
  PortState state = platform::read_port(port);
  state.device = device.index;
  device.journal.add(state);
}

std::deque<Adapter> list_adapters(const comm::Communicator& world, const Placement& placement,
                                  const TestedDevice& first, Evidence& evidence) {
  choose_nodes(world, evidence);
  if (std::ranges::none_of(evidence.nodes, &NodeFacts::ports_listed)) return {};
  const comm::Communicator node = world.node();
  const std::vector<std::string> gpus =
      node.all_gather(placement.gpu ? placement.gpu->pci_address : std::string());
  std::deque<Adapter> adapters;
  std::vector<DeviceFacts> own;
  if (std::ranges::find(evidence.nodes, first.facts.host, &NodeFacts::host)->ports_listed) {
    for (const platform::Port& port : platform::find_ports()) {
      const auto nearness = [&](const auto& gpu) { return platform::shared_bridges(port, gpu); };
      const auto nearest = std::ranges::max_element(gpus, {}, nearness);
      if (nearest - gpus.begin() != node.rank()) continue;
      own.push_back(describe_port(port, first.facts));
      adapters.push_back({port, {first.journal, 0, own.back()}, nearness(*nearest) > 0});
    }
  }
  for (const std::vector<DeviceFacts>& of_rank : world.all_gather(own)) {
    for (std::size_t i = 0; i < of_rank.size(); ++i) {
      if (of_rank[i].rank == world.rank()) adapters[i].device.index = std::ssize(evidence.devices);
      evidence.devices.push_back(of_rank[i]);
    }
  }
  return adapters;
}

}  // namespace rowgemm::accept
