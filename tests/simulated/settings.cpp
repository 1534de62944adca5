#include "simulated/settings.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <map>

#include "comm/launcher.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "platform/host.hpp"

namespace rowgemm::simulated {
namespace {

constexpr Index most_gpus = 16;
constexpr std::array<Model, 4> models{
    {{"H100", 5, 16, 18}, {"L40S", 4, 8}, {"T4", 3, 8}, {"GH200", 4, 1}}};

const std::map<std::string, FaultKind>& fault_kinds() {
  static const std::map<std::string, FaultKind> kinds{
      {"wrong-bits", FaultKind::wrong_bits},
      {"slow", FaultKind::slow},
      {"hang", FaultKind::hang},
      {"xid", FaultKind::xid},
      {"ecc", FaultKind::ecc},
      {"falls-off", FaultKind::falls_off},
      {"lost", FaultKind::lost},
      {"no-permission", FaultKind::no_permission},
      {"no-driver", FaultKind::no_driver},
      {"no-fabric-manager", FaultKind::no_fabric_manager},
      {"hidden", FaultKind::hidden},
      {"needs-reset", FaultKind::needs_reset},
      {"narrow-link", FaultKind::narrow_link},
      {"hot", FaultKind::hot},
      {"blips", FaultKind::blips},
      {"busy", FaultKind::busy},
      {"cached", FaultKind::cached},
      {"slow-nvlink", FaultKind::slow_nvlink},
      {"corrupt-nvlink", FaultKind::corrupt_nvlink},
      {"nvlink-down", FaultKind::nvlink_down},
      {"nvlink-errors", FaultKind::nvlink_errors},
      {"no-peer-access", FaultKind::no_peer_access},
      {"no-nccl", FaultKind::no_nccl},
      {"not-in-fabric", FaultKind::not_in_fabric},
      {"remap-pending", FaultKind::remap_pending},
      {"sram", FaultKind::sram},
      {"pcie-replays", FaultKind::pcie_replays},
      {"power-limit", FaultKind::power_limit},
  };
  return kinds;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

std::optional<Index> whole_number(const std::string& text) {
  Index number = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, number);
  if (read.ec != std::errc{} || read.ptr != end || number < 0) return {};
  return number;
}

[[noreturn]] void refuse(const std::string& why) {
  throw Error(Verdict::invalid, why);
}

Index number_between(const std::string& text, Index least, Index most, std::string_view what) {
  const std::optional<Index> number = whole_number(text);
  if (!number || *number < least || *number > most) {
    refuse(formatted("{} must be a whole number from {} to {}", what, least, most));
  }
  return *number;
}

FaultKind kind_named(const std::string& name) {
  if (const auto found = fault_kinds().find(name); found != fault_kinds().end()) {
    return found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, kind] : fault_kinds()) names.push_back(known);
  refuse("a fault must be one of " + joined(names, ", "));
}

/// Reads KIND:gpu=N:node=NAME:code=N:peer=N, and adds it unless it is for another node.
void add_fault(const std::string& text, Settings& settings) {
  const std::vector<std::string> parts = split(text, ':');
  Fault fault{kind_named(parts.front())};
  const bool of_node = fault.kind == FaultKind::no_driver ||
                       fault.kind == FaultKind::no_fabric_manager ||
                       fault.kind == FaultKind::no_nccl;
  std::string node_name = settings.node_name;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::vector<std::string> pair = split(parts[i], '=');
    const std::string key = pair.size() == 2 && !pair.back().empty() ? pair.front() : "";
    if (key == "gpu" && !of_node) {
      fault.gpu = number_between(pair.back(), 0, most_gpus - 1, "gpu");
    } else if (key == "code" && fault.kind == FaultKind::xid) {
      fault.code = number_between(pair.back(), 1, 999, "code");
    } else if (key == "peer" &&
               (fault.kind == FaultKind::slow_nvlink || fault.kind == FaultKind::corrupt_nvlink)) {
      fault.peer = number_between(pair.back(), 0, most_gpus - 1, "peer");
    } else if (key == "node") {
      node_name = pair.back();
    } else {
      refuse(formatted("{} does not take '{}'", parts.front(), printable(parts[i])));
    }
  }
  const bool needs_gpu = !of_node && fault.kind != FaultKind::no_permission;
  if (needs_gpu && fault.gpu == Fault::whole_node) {
    refuse(formatted("name the GPU, as in {}:gpu=0", parts.front()));
  }
  if (node_name != settings.node_name) return;
  if (fault.gpu >= settings.gpus) {
    refuse(formatted("this node has {}, numbered from 0", counted(settings.gpus, "GPU")));
  }
  settings.faults.push_back(fault);
}

/// Passes a variable's value to `read` unless it is unset or empty.
template <class Read>
void read_variable(const char* name, Read read) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == 0) return;
  try {
    read(std::string(value));
  } catch (const Error& error) {
    refuse(formatted("{} is '{}': {}", name, printable(value), error.what()));
  }
}

std::optional<Index> position_of(const std::vector<std::string>& uuids, const std::string& entry) {
  if (const std::optional<Index> number = whole_number(entry)) {
    return *number < std::ssize(uuids) ? number : std::nullopt;
  }
  const auto matches = [&](const std::string& uuid) { return uuid.starts_with(entry); };
  if (entry.size() < 4 || std::ranges::count_if(uuids, matches) != 1) return {};
  return std::ranges::find_if(uuids, matches) - uuids.begin();
}

}  // namespace

Settings read_settings() {
  Settings settings;
  settings.node_name = comm::node_name();
  read_variable("ROWGEMM_SIMULATED_GPUS", [&](const std::string& value) {
    settings.gpus = number_between(value, 0, most_gpus, "the number of GPUs");
  });
  read_variable("ROWGEMM_SIMULATED_MEMORY",
                [&](const std::string& value) { settings.memory_bytes = parse_bytes(value); });
  read_variable("ROWGEMM_SIMULATED_MODEL", [&](const std::string& value) {
    const auto model = std::ranges::find(models, value, &Model::name);
    if (model == models.end()) refuse("the model must be H100, L40S, T4 or GH200");
    settings.model = *model;
  });
  read_variable("ROWGEMM_SIMULATED_MIG", [&](const std::string& value) {
    settings.mig = number_between(value, 0, 1, "it") == 1;
  });
  read_variable("ROWGEMM_SIMULATED_CORES", [&](const std::string& value) {
    settings.cores = platform::parse_cpu_list(value);
    if (settings.cores.empty() || !std::ranges::is_sorted(settings.cores) ||
        settings.cores.back() > 127)
      refuse("give an ascending list of cores from 0 to 127, such as 0-15,64");
  });
  read_variable("ROWGEMM_SIMULATED_FAULTS", [&](const std::string& value) {
    for (const std::string& fault : split(value, ',')) add_fault(fault, settings);
  });
  return settings;
}

std::optional<std::vector<Index>> choose_visible(const std::vector<std::string>& uuids,
                                                 const std::string& value) {
  std::vector<Index> chosen;
  for (const std::string& entry : split(value, ',')) {
    const std::optional<Index> position = position_of(uuids, entry);
    if (!position) break;
    if (std::ranges::count(chosen, *position) > 0) return {};
    chosen.push_back(*position);
  }
  return chosen;
}

}  // namespace rowgemm::simulated
