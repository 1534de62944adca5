#include "accept/judge/ports.hpp"

#include <algorithm>

#include "accept/host_list.hpp"
#include "model/text.hpp"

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

void judge_errors(Findings& findings, const SeenPort& port) {
  const auto growth = [&](Index PortState::*counter) {
    return port.before.*counter < 0 ? 0 : port.after.*counter - port.before.*counter;
  };
  const DeviceFacts& device = *port.device;
  const Index errors = growth(&PortState::errors);
  const Index bytes = growth(&PortState::received_bytes);
  Ruling ruling{Verdict::failed, ports_check};
  ruling.time = port.after.time;
  if (!port.after.up || growth(&PortState::link_downs) > 0) {
    ruling.detail = device.adapter + " lost its link during the run";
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
  if (loaded.pcie_width > 0 &&
      (loaded.pcie_width < usual.state.pcie_width || loaded.pcie_gts < usual.state.pcie_gts)) {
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
  judge_errors(findings, port);
}

void judge_count(Findings& findings, const NodePorts& node) {
  const std::string& host = node.node->host;
  const auto lacks = [&](const std::string& found, const std::string& expected,
                         const std::string& part) {
    Ruling ruling{Verdict::missing, ports_check,
                  formatted("found {} on {}, but class {} expects {}", found, host,
                            node.bought.name, expected),
                  host, node.node->rank};
    ruling.part = part;
    findings.add(ruling);
  };
  std::set<std::string> absent = node.names;
  Index fit = 0;
  for (const SeenPort& port : node.ports) {
    absent.erase(port.device->adapter);
    const double gbs = node.bought.adapter_gbs;
    if (port.before.up && (gbs == 0 || port.before.gbs >= gbs)) ++fit;
  }
  for (const std::string& name : absent) lacks("no adapter " + name, "it", name);
  const Index wanted = std::max<Index>(node.bought.adapters, node.bought.adapter_gbs > 0 ? 1 : 0);
  // A finding that names the adapter says more.
  if (fit >= wanted || !findings.blamed_adapter(host).empty()) return;
  const std::string rate = formatted(" at {:g} Gbit/s", 8 * node.bought.adapter_gbs);
  lacks(formatted("{} up{}", counted(fit, "adapter"), node.bought.adapter_gbs > 0 ? rate : ""),
        std::to_string(wanted), "");
}

/// An adapter that the class names must be measured wherever any adapter was.
void judge_unmeasured(Findings& findings, const std::map<std::string, NodePorts>& nodes) {
  const Evidence& evidence = findings.evidence;
  std::set<Index> driven;
  for (const Tally& tally : evidence.tallies) {
    if (!evidence.devices.at(tally.device).adapter.empty()) driven.insert(tally.device);
  }
  if (driven.empty() || !evidence.terms.finished) return;
  const std::string check =
      std::ranges::find(evidence.checks, part::adapter, &CheckFacts::part)->name;
  for (const auto& [host, node] : nodes) {
    for (const SeenPort& port : node.ports) {
      if (!node.expects(port) || !port.before.up || driven.contains(port.before.device)) continue;
      findings.add(*port.device, {Verdict::incomplete, check,
                                  formatted("class {} names {}, but nothing measured it",
                                            node.bought.name, port.device->adapter)});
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
    // The journals of a killed run may lack some ports.
    if (evidence.terms.finished) judge_count(findings, node);
  }
  judge_unmeasured(findings, nodes);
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
