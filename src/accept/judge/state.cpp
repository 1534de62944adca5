// Judges the readings from before and after the load. docs/sensors.md gives each rule's source.

#include "model/acceptance/state.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "accept/judge/peers.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

constexpr double most_pcie_replays_a_minute = 80;
constexpr double most_crc_errors_a_second = 100;
/// Like GPUs whose power limits differ by less than this share are taken to have the same.
constexpr double power_limit_slack = 0.05;

/// One device's readings.
class DeviceState {
 public:
  using Counts = std::map<std::string, Index>;  ///< by part

  void add(const Reading& reading) {
    (reading.after ? after_ : before_)[reading.key][reading.part] = reading.value;
    start = std::min(start, reading.time);
    end = std::max(end, reading.time);
  }

  std::optional<Index> first(const char* key) const { return whole(before_, key); }
  /// A run that was killed, or a GPU that was lost, has only the reading from before the load.
  std::optional<Index> last(const char* key) const {
    return whole(after_.contains(key) ? after_ : before_, key);
  }

  /// Says by how much a counter rose in each part, or in the whole if no part accounts for that.
  Counts rises(const char* key) const {
    if (!before_.contains(key) || !after_.contains(key)) return {};
    Counts found = after_.at(key);
    for (const auto& [part, count] : before_.at(key)) found[part] -= count;
    std::erase_if(found, [](const auto& each) { return each.second <= 0; });
    if (found.size() > 1) found.erase("");
    return found;
  }

  double start = 1e99;
  double end = 0;

 private:
  using ByKey = std::map<std::string, Counts>;

  static std::optional<Index> whole(const ByKey& readings, const char* key) {
    const auto found = readings.find(key);
    if (found == readings.end() || !found->second.contains("")) return {};
    return found->second.at("");
  }

  ByKey before_;
  ByKey after_;
};

Index count_links(Index mask) {
  return std::popcount(static_cast<std::uint64_t>(mask));
}

std::string links_text(Index mask) {
  std::vector<Index> links;
  for (Index link = 0; link < 63; ++link) {
    if ((mask >> link & 1) != 0) links.push_back(link);
  }
  return (links.size() == 1 ? "NVLink " : "NVLinks ") + ranges_text(links);
}

/// What half or more of the GPUs of one model and class reach.
struct Usual {
  Index nvlinks = 0;
  Index power_limit = 0;
};

class GpuStateJudge {
 public:
  GpuStateJudge(Findings& findings, const DeviceFacts& gpu, const DeviceState& state)
      : findings_(findings), gpu_(gpu), state_(state) {}

  void judge(const Usual& usual, bool node_has_switch) {
    memory();
    pcie();
    nvlink_states(usual.nvlinks, node_has_switch);
    nvlink_errors();
    power(usual.power_limit);
    if (gpu_.nvswitch && state_.last(state::in_fabric) == 0)
      rule(Verdict::failed, "the fabric manager has not taken the GPU into the NVLink fabric",
           true);
    list_unread();
  }

 private:
  /// A fault that shows only `among_gpus` is replayed on the whole node.
  void rule(Verdict verdict, const std::string& detail, bool among_gpus = false) {
    findings_.add(gpu_, {.verdict = verdict,
                         .check = "telemetry",
                         .detail = detail,
                         .time = state_.end,
                         .replay = among_gpus ? replay_on_all_gpus(findings_.evidence.terms) : ""});
  }

  double seconds() const { return std::max(state_.end - state_.start, 1.0); }

  void memory() {
    if (state_.last(state::remap_pending) > 0)
      rule(Verdict::failed, "a row of memory waits to be remapped, so reset the GPU");
    if (const Index errors = state_.last(state::sram_uncorrected).value_or(0); errors > 0) {
      rule(Verdict::failed, formatted("its SRAM has had {} since the driver was loaded",
                                      counted(errors, "uncorrectable error")));
    }
    if (state_.last(state::sram_worn_out) > 0)
      rule(Verdict::failed, "its SRAM has had more errors than NVIDIA's field diagnostic allows");
  }

  void pcie() {
    for (const auto& [part, replays] : state_.rises(state::pcie_replays)) {
      if (static_cast<double>(replays) >
          most_pcie_replays_a_minute * std::max(seconds() / 60, 1.0)) {
        rule(Verdict::slow, formatted("the PCIe link replayed {} in {}", counted(replays, "packet"),
                                      seconds_text(seconds())));
      } else {
        findings_.note("a GPU's PCIe link replayed a few packets", gpu_.host);
      }
    }
  }

  void nvlink_states(Index usual, bool node_has_switch) {
    const Index up = state_.last(state::nvlinks_up).value_or(0);
    const Index down = state_.last(state::nvlinks_down).value_or(0);
    if (down == 0) return;
    if (const Index fallen = down & state_.first(state::nvlinks_up).value_or(0); fallen != 0)
      return rule(Verdict::failed, links_text(fallen) + " went down during the run", true);
    // A card without a bridge has no link up, and that is no fault.
    if (up == 0 && !node_has_switch) return;
    const std::string what =
        formatted("{} {} down", links_text(down), count_links(down) == 1 ? "is" : "are");
    if (count_links(up) < usual) {
      rule(Verdict::failed,
           formatted("{}: it has {} up, where like GPUs have {}", what, count_links(up), usual),
           true);
    } else {
      findings_.note(what + " on a GPU, which may be how the node was built", gpu_.host);
    }
  }

  void nvlink_errors() {
    const auto judge_rises = [&](const char* key, const char* noun, double least) {
      std::vector<std::string> links;
      double total = 0;
      for (const auto& [link, count] : state_.rises(key)) {
        links.push_back(formatted("{} on {}", count, link));
        total += static_cast<double>(count);
      }
      if (total >= least) {
        rule(Verdict::failed,
             formatted("NVLink {} in {}: {}", noun, seconds_text(seconds()), joined(links, ", ")),
             true);
      } else if (total > 0) {
        findings_.note(formatted("a GPU had a few NVLink {}", noun), gpu_.host);
      }
    };
    judge_rises(state::nvlink_replays, "replays", 1);
    judge_rises(state::nvlink_recoveries, "recoveries", 1);
    judge_rises(state::nvlink_crc_errors, "CRC errors", most_crc_errors_a_second * seconds());
  }

  void power(Index usual) {
    const Index limit = state_.last(state::power_limit).value_or(0);
    const Index normal = state_.last(state::default_power_limit).value_or(0);
    const auto under = [&](Index other) {
      return static_cast<double>(limit) < (1 - power_limit_slack) * static_cast<double>(other);
    };
    if (limit == 0 || !under(normal)) return;
    const std::string what = formatted("power limit is lowered from {} W to {} W", normal, limit);
    if (under(usual)) {
      rule(Verdict::slow, formatted("its {}, where like GPUs have {} W", what, usual), true);
    } else {
      findings_.note(formatted("a GPU's {}, which may be the site's policy", what), gpu_.host);
    }
  }

  void list_unread() {
    std::vector<std::string> unread;
    const auto need = [&](const char* key, const char* what) {
      if (!state_.last(key)) unread.emplace_back(what);
    };
    need(state::remap_pending, "row remapping");
    need(state::sram_uncorrected, "SRAM errors");
    need(state::sram_worn_out, "the SRAM's lifetime threshold");
    need(state::pcie_replays, "PCIe replays");
    need(state::power_limit, "the power limit");
    need(state::nvlinks_up, "NVLinks");
    if (gpu_.nvlinks > 0) need(state::nvlink_recoveries, "NVLink errors");
    if (gpu_.nvswitch) need(state::in_fabric, "the fabric manager");
    if (!unread.empty()) findings_.untested({"no-state", gpu_.host, joined(unread, ", ")});
  }

  Findings& findings_;
  const DeviceFacts& gpu_;
  const DeviceState& state_;
};

void judge_host_memory(Findings& findings, const DeviceFacts& device, const DeviceState& state) {
  if (!state.first(state::edac_uncorrected)) return;
  findings.tested(device.host, "telemetry");
  const auto place = [](const std::string& module) {
    return module.empty() ? "the host's memory" : module;
  };
  for (const auto& [module, errors] : state.rises(state::edac_uncorrected)) {
    findings.add({.verdict = Verdict::failed,
                  .check = "telemetry",
                  .detail = formatted("EDAC counted {} in {} during the run",
                                      counted(errors, "uncorrectable error"), place(module)),
                  .host = device.host,
                  .rank = device.rank,
                  .time = state.end,
                  .replay = formatted("CUDA_VISIBLE_DEVICES= rowgemm accept --only memory "
                                      "--host-share 90% --duration {}s",
                                      findings.evidence.terms.duration_seconds),
                  .part = module});
  }
  for (const auto& [module, errors] : state.rises(state::edac_corrected))
    findings.note(formatted("EDAC counted {} in {} during the run",
                            counted(errors, "corrected error"), place(module)),
                  device.host);
  if (state.first(state::edac_uncorrected) > 0)
    findings.note("the host's memory had uncorrectable errors before the run", device.host);
}

}  // namespace

void judge_state(Findings& findings) {
  const Evidence& evidence = findings.evidence;
  std::map<Index, DeviceState> states;
  for (const Reading& reading : evidence.readings) states[reading.device].add(reading);
  std::map<std::string, std::string> classes;
  for (const NodeFacts& node : evidence.nodes) classes[node.host] = node.node_class;
  const auto kind_of = [&](const DeviceFacts& gpu) {
    return std::pair(classes[gpu.host], gpu.model);
  };

  std::map<std::pair<std::string, std::string>, std::map<std::string, std::vector<Index>>> alike;
  for (const auto& [index, state] : states) {
    auto& values = alike[kind_of(evidence.devices.at(index))];
    if (const auto up = state.last(state::nvlinks_up))
      values[state::nvlinks_up].push_back(count_links(*up));
    if (const auto watts = state.last(state::power_limit))
      values[state::power_limit].push_back(*watts);
  }
  std::map<std::pair<std::string, std::string>, Usual> usual;
  const auto upper_median = [](std::vector<Index>& values) {
    std::ranges::sort(values);
    return values.empty() ? 0 : values[values.size() / 2];
  };
  for (auto& [kind, values] : alike)
    usual[kind] = {upper_median(values[state::nvlinks_up]),
                   upper_median(values[state::power_limit])};

  std::set<Index> with_sensors;
  for (const Sample& sample : evidence.telemetry) with_sensors.insert(sample.device);
  std::set<std::string> with_switch;
  for (const DeviceFacts& device : evidence.devices) {
    if (device.nvswitch) with_switch.insert(device.host);
  }
  for (const auto& [index, state] : states) {
    const DeviceFacts& device = evidence.devices[index];
    judge_host_memory(findings, device, state);
    if (with_sensors.contains(index))
      GpuStateJudge(findings, device, state)
          .judge(usual[kind_of(device)], with_switch.contains(device.host));
  }
}

}  // namespace rowgemm::accept
