#include "accept/judge/ports.hpp"

#include <algorithm>
#include <array>

#include "accept/host_list.hpp"
#include "accept/judge/replay.hpp"
#include "model/text.hpp"
#include "platform/ports.hpp"

namespace rowgemm::accept {
namespace {

/// InfiniBand allows one wrong bit in this many. Ethernet allows as many or fewer.
constexpr double bits_per_error = 1e12;
/// Fewer errors than this are too few to give a rate.
constexpr Index least_errors = 10;

struct SeenPort {
  const DeviceFacts* device = nullptr;
  PortState before;
  PortState after;
};

struct NodePorts {
  const NodeFacts* node = nullptr;
  NodeClass bought;
  std::set<std::string> names;  ///< those that the class gives
  std::vector<SeenPort> ports;

  bool expects(const SeenPort& port) const { return names.contains(port.device->adapter); }

  bool has_floors(const SeenPort& port) const {
    if (!names.empty()) return expects(port);
    const auto rate = [](const SeenPort& each) { return each.before.up ? each.before.gbs : -1; };
    return rate(port) >=
           (bought.adapter_gbs > 0 ? bought.adapter_gbs : rate(std::ranges::max(ports, {}, rate)));
  }
};

std::map<std::string, NodePorts> ports_by_host(const Evidence& evidence) {
  std::map<std::string, NodePorts> nodes;
  for (const NodeFacts& node : evidence.nodes) {
    if (!node.ports_listed) continue;
    NodePorts& own = nodes[node.host];
    own.node = &node;
    const auto bought = std::ranges::find(evidence.classes, node.node_class, &NodeClass::name);
    if (bought != evidence.classes.end()) own.bought = *bought;
    own.names = expand_hosts(own.bought.adapter_names);
  }
  std::map<Index, SeenPort> seen;
  for (const PortState& state : evidence.ports) {
    const SeenPort first{&evidence.devices.at(state.device), state, state};
    seen.try_emplace(state.device, first).first->second.after = state;
  }
  for (const auto& [index, port] : seen) {
    if (nodes.contains(port.device->host)) nodes[port.device->host].ports.push_back(port);
  }
  return nodes;
}

/// What most of the ports of one name, model and class show. It takes three to outvote one.
struct UsualPort {
  Index count = 0;
  Index up = 0;
  PortState state;

  explicit UsualPort(std::vector<PortState> all) : count(std::ssize(all)) {
    std::erase_if(all, [](const PortState& each) { return !each.up; });
    up = std::ssize(all);
    state.up = up >= 2 && 2 * up > count;
    const auto take_median = [&](auto member) {
      std::ranges::sort(all, {}, member);
      if (up >= 3) state.*member = all[(up - 1) / 2].*member;
    };
    take_median(&PortState::gbs);
    take_median(&PortState::pcie_gts);
    take_median(&PortState::pcie_width);
  }
};

/// A `transient` port may belong to a container, and then comes and goes with it.
void judge_errors(Findings& findings, const SeenPort& port, bool transient) {
  const auto growth = [&](Index PortState::*counter) {
    return port.before.*counter < 0 ? 0 : port.after.*counter - port.before.*counter;
  };
  const DeviceFacts& device = *port.device;
  const Index errors = growth(&PortState::errors);
  const Index bytes = growth(&PortState::received_bytes);
  Ruling ruling{Verdict::failed, ports_check};
  ruling.time = port.after.time;
  if (std::max(port.before.errors, port.before.link_downs) == platform::full_counter) {
    findings.untested(
        {"omitted", device.host,
         device.adapter + "'s errors, since a counter is full: perfquery -R resets it",
         ports_check});
  }
  if (!port.after.up || growth(&PortState::link_downs) > 0) {
    ruling.detail = device.adapter + " lost its link during the run";
    if (transient) return findings.note(ruling.detail, device.host);
  } else if (errors > 0 && port.after.errors == platform::full_counter) {
    ruling.detail = device.adapter + " counted errors until a counter was full";
  } else if (errors >= least_errors &&
             static_cast<double>(errors) * bits_per_error > 8 * static_cast<double>(bytes)) {
    ruling.detail = formatted("{} counted {} while it received {}", device.adapter,
                              counted(errors, "error"), bytes_text(bytes));
  } else {
    if (errors > 0) findings.note(device.adapter + " counted a few errors", device.host);
    return;
  }
  findings.add(device, ruling);
}

void judge_port(Findings& findings, const NodePorts& node, const SeenPort& port,
                const UsualPort& usual) {
  const DeviceFacts& device = *port.device;
  const PortState& state = port.before;
  const auto fail = [&](Verdict verdict, const std::string& what, double gbs = 0) {
    findings.add(device, {verdict, ports_check, formatted("{} {}", device.adapter, what)}, {}, gbs);
  };
  const std::string asker = formatted("class {} expects", node.bought.name);
  if (!state.up) {
    if (node.expects(port)) {
      fail(Verdict::missing, formatted("is down, but {} it to be up", asker));
    } else if (usual.state.up) {
      fail(Verdict::missing,
           formatted("is down, but it is up on {} of {} like nodes", usual.up, usual.count));
    } else if (usual.up > 0) {
      findings.note(device.adapter + " is down, though it is up on another node", device.host);
    }
    return;
  }
  const double bought = node.expects(port) ? node.bought.adapter_gbs : 0;
  if (const double due = std::max(bought, usual.state.gbs); state.gbs > 0 && state.gbs < due) {
    fail(Verdict::slow,
         formatted("is up at {:g} Gbit/s, but {} {:g}", 8 * state.gbs,
                   due == bought ? asker : "like nodes have", 8 * due),
         due);
  }
  const PortState& loaded = port.after;
  const auto under = [](auto own, auto others) { return own > 0 && own < others; };
  if (under(loaded.pcie_width, usual.state.pcie_width) ||
      under(loaded.pcie_gts, usual.state.pcie_gts)) {
    fail(Verdict::slow,
         formatted("has a PCIe link of x{} at {:g} GT/s, but like nodes have x{} at {:g}",
                   loaded.pcie_width, loaded.pcie_gts, usual.state.pcie_width,
                   usual.state.pcie_gts));
  } else if (loaded.pcie_width < loaded.pcie_best_width) {
    // Its slot may have no more lanes.
    findings.note(formatted("{} uses {} of its {} PCIe lanes", device.adapter, loaded.pcie_width,
                            loaded.pcie_best_width),
                  device.host);
  }
  judge_errors(findings, port, device.pci_address.empty() && !node.expects(port) && usual.up < 2);
}

/// The ports that are up on nodes of one class, with the same models of CPU and GPU.
struct LikeNodes {
  Index count = 0;
  std::map<std::pair<std::string, std::string>, Index> names;  ///< each with its model
  std::map<std::string, Index> addresses;

  void add(const NodePorts& node) {
    ++count;
    std::set<std::string> taken;
    for (const SeenPort& port : node.ports) {
      if (!port.before.up) continue;
      ++names[{port.device->adapter, port.device->model}];
      taken.insert(port.device->pci_address);
    }
    for (const std::string& address : taken) addresses[address] += address.empty() ? 0 : 1;
  }

  bool are_most(Index nodes) const { return nodes >= 2 && 2 * nodes > count; }

  /// Gives the ports that most have up and this node lacks, with the number that have each. A port
  /// of the same model under a name of its own stands in for one.
  std::map<std::string, Index> lacked_by(const NodePorts& node) const {
    std::set<std::string> own;
    std::map<std::string, Index> spare;  // by model
    for (const SeenPort& port : node.ports) {
      own.insert(port.device->adapter);
      if (port.before.up && !are_most(names.at({port.device->adapter, port.device->model})))
        ++spare[port.device->model];
    }
    std::map<std::string, Index> lacked;
    for (const auto& [key, nodes] : names) {
      if (are_most(nodes) && !own.contains(key.first) && spare[key.second]-- <= 0)
        lacked[key.first] = nodes;
    }
    return lacked;
  }

  /// Linux numbers the adapters that it finds, so only the address tells which one is gone.
  std::string vacancies_of(const NodePorts& node) const {
    std::vector<std::string> vacant;
    for (const auto& [address, nodes] : addresses) {
      const auto address_of = [](const SeenPort& port) { return port.device->pci_address; };
      if (are_most(nodes) && std::ranges::count(node.ports, address, address_of) == 0)
        vacant.push_back(address);
    }
    return vacant.empty() ? "" : ". Unlike most, it has no port at " + joined(vacant, ", ");
  }
};

void judge_count(Findings& findings, const NodePorts& node, const LikeNodes& like) {
  const std::string& host = node.node->host;
  const auto lacks = [&](const std::string& found, const std::string& but,
                         const std::string& name) {
    findings.add(
        {.verdict = Verdict::missing,
         .check = ports_check,
         .detail = formatted("found {} on {}, but {}{}", found, host, but, like.vacancies_of(node)),
         .host = host,
         .rank = node.node->rank,
         .replay = replay_for_ports(host, name, node.bought),
         .part = name});
    if (!name.empty()) findings.blame_adapter(host, name);
  };
  const std::string asker = formatted("class {} expects ", node.bought.name);
  std::set<std::string> absent = node.names;
  Index fit = 0;
  for (const SeenPort& port : node.ports) {
    absent.erase(port.device->adapter);
    const double gbs = node.bought.adapter_gbs;
    if (port.before.up && (gbs == 0 || port.before.gbs >= gbs)) ++fit;
  }
  for (const std::string& name : absent) lacks("no adapter " + name, asker + "it", name);
  for (const auto& [name, nodes] : like.lacked_by(node)) {
    if (absent.contains(name)) continue;
    lacks("no adapter " + name, formatted("it is up on {} of {} like nodes", nodes, like.count),
          name);
  }
  const Index wanted = std::max<Index>(node.bought.adapters, node.bought.adapter_gbs > 0 ? 1 : 0);
  // A finding that names the adapter says more.
  if (fit >= wanted || !findings.blamed_adapter(host).empty()) return;
  const std::string rate = formatted(" at {:g} Gbit/s", 8 * node.bought.adapter_gbs);
  lacks(formatted("{} up{}", counted(fit, "adapter"), node.bought.adapter_gbs > 0 ? rate : ""),
        asker + std::to_string(wanted), "");
}

void judge_counts(Findings& findings, const std::map<std::string, NodePorts>& nodes) {
  std::map<std::string, std::string> gpus;  // each host's model
  for (const DeviceFacts& device : findings.evidence.devices) {
    if (device.gpu) gpus[device.host] = device.model;
  }
  std::map<std::array<std::string, 3>, LikeNodes> kinds;
  const auto like = [&](const NodePorts& node) -> LikeNodes& {
    return kinds[{node.bought.name, node.node->cpu_model, gpus[node.node->host]}];
  };
  for (const auto& [host, node] : nodes) like(node).add(node);
  for (const auto& [host, node] : nodes) judge_count(findings, node, like(node));
}

/// The adapters that a class expects or has floors for must be measured wherever any adapter was.
/// Otherwise a management port alone would pass the check for its node.
void judge_unmeasured(Findings& findings, const std::map<std::string, NodePorts>& nodes) {
  const Evidence& evidence = findings.evidence;
  std::set<Index> driven;
  for (const Tally& tally : evidence.tallies) {
    if (!evidence.devices.at(tally.device).adapter.empty()) driven.insert(tally.device);
  }
  if (driven.empty()) return;
  const std::string check =
      std::ranges::find(evidence.checks, part::adapter, &CheckFacts::part)->name;
  std::set<std::string> with_floors;
  for (const Reference& floor : evidence.floors) {
    if (evidence.quantity(floor.quantity).check == check) with_floors.insert(floor.owner);
  }
  for (const auto& [host, node] : nodes) {
    if (!node.bought.expects_adapters() && !with_floors.contains(node.node->node_class)) continue;
    Index measured = 0;
    std::vector<const DeviceFacts*> unmeasured;
    for (const SeenPort& port : node.ports) {
      if (!port.before.up || !node.has_floors(port)) continue;
      if (driven.contains(port.before.device)) {
        ++measured;
      } else if (!findings.is_blamed(*port.device)) {
        unmeasured.push_back(port.device);
      }
    }
    if (node.names.empty() && node.bought.adapters > 0 && measured >= node.bought.adapters)
      continue;
    for (const DeviceFacts* adapter : unmeasured) {
      findings.add(*adapter, {Verdict::incomplete, check,
                              formatted("class {} has requirements for {}, but nothing measured it",
                                        node.bought.name, adapter->adapter)});
    }
  }
}

}  // namespace

void judge_ports(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  for (const NodeFacts& node : evidence.nodes) {
    const auto bought = std::ranges::find(evidence.classes, node.node_class, &NodeClass::name);
    if (!node.ports_listed && bought != evidence.classes.end() && bought->expects_adapters())
      findings.untested(
          {"omitted", node.host, "a simulated node has none of its own", ports_check});
  }
  // The census is stored before the ports are read.
  if (evidence.ports.empty() && !evidence.terms.finished) return;
  const std::map<std::string, NodePorts> nodes = ports_by_host(evidence);
  std::map<std::pair<std::string, std::string>, std::vector<PortState>> alike;
  for (const auto& [host, node] : nodes) {
    for (const SeenPort& port : node.ports)
      alike[{node.bought.name, port.device->group}].push_back(port.before);
  }
  const std::map<std::pair<std::string, std::string>, UsualPort> usual(alike.begin(), alike.end());
  for (const auto& [host, node] : nodes) {
    findings.tested(host, ports_check);
    for (const SeenPort& port : node.ports)
      judge_port(findings, node, port, usual.at({node.bought.name, port.device->group}));
  }
  // The journals of a killed run may lack some ports.
  if (!evidence.terms.finished) return;
  judge_counts(findings, nodes);
  judge_unmeasured(findings, nodes);
}

std::vector<Ruling> faults_of_ports(const Evidence& evidence) {
  Findings findings(evidence);
  judge_ports(findings);
  std::vector<Ruling> rulings = findings.close().rulings;
  std::erase_if(rulings, [](const Ruling& each) { return each.verdict == Verdict::pass; });
  return rulings;
}

bool ports_are_mended(const std::string& host, const Evidence& later, const Evidence& failed) {
  Evidence held;
  held.terms.finished = true;
  held.classes = failed.classes;
  held.nodes = failed.nodes;
  held.devices = failed.devices;
  for (const PortState& state : failed.ports) {
    if (failed.devices.at(state.device).host != host) held.ports.push_back(state);
  }
  std::map<Index, Index> places;
  for (PortState state : later.ports) {
    const DeviceFacts& device = later.devices.at(state.device);
    if (device.host != host) continue;
    const auto [place, is_new] = places.try_emplace(state.device, std::ssize(held.devices));
    if (is_new) held.devices.push_back(device);
    state.device = place->second;
    held.ports.push_back(state);
  }
  return std::ranges::count(faults_of_ports(held), host, &Ruling::host) == 0;
}

std::set<Index> bought_adapters(const Evidence& evidence) {
  std::set<Index> bought;
  for (const auto& [host, node] : ports_by_host(evidence)) {
    for (const SeenPort& port : node.ports) {
      if (node.has_floors(port)) bought.insert(port.before.device);
    }
  }
  return bought;
}

}  // namespace rowgemm::accept
