#include "accept/judge/sentences.hpp"

#include "accept/host_list.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// The kinds of gap. {0} stands for its detail, and {1} for the checks or the quantities' keys of
/// all gaps that share a line.
const std::map<std::string, const char*> gap_sentences{
    {"absent-host", "listed hosts that were not in this run"},
    {"cannot-run", "{1}: it needs {0}"},
    {"crowded", "speed, since {0}"},
    {"left-out", "{1}: left out by --only"},
    {"no-class", "the census against what was bought: no [[class]] is configured"},
    {"no-cores", "the host's cores and memory"},
    {"no-ecc", "ECC counts: the GPU gives none"},
    {"no-gpus", "GPUs: {0}"},
    {"no-limit", "{0} speed: for {1} there is no floor, no baseline and under 4 like devices"},
    {"no-measurement", "the floors {1}: nothing measured them"},
    {"no-state", "what NVML does not support or permit: {0}"},
    {"no-telemetry", "telemetry: NVML gave none"},
    {"no-xids", "Xid events: the driver gives none"},
    {"omitted", "{1}: {0}"},
    {"one-node", "the network between nodes: there is one node"},
    {"out-of-reach", "NCCL between nodes, and {0}"},
    {"unfinished", "whatever was left when the run ended early"},
};

}  // namespace

Ruling worded(Ruling ruling, const std::string& ending) {
  ruling.summary = ruling.check + ": " + ruling.detail + ending;
  ruling.message = ruling.summary + (ruling.replay.empty() ? "" : ". Replay: " + ruling.replay);
  return ruling;
}

std::string described(const Incident& incident) {
  if (incident.entries == 0) return incident.message;
  return formatted("{}; entry [{}][{}] in {} is {} and should be {}{}", incident.message,
                   incident.row, incident.column, incident.precision, incident.found,
                   incident.expected,
                   incident.sm < 0 ? "" : formatted(", from SM {}", incident.sm));
}

std::string sighting(const Ruling& ruling, const Terms& terms, const DeviceFacts* device) {
  std::string when = formatted(". Seen {:.1f} s after {}", ruling.time, terms.started);
  if (device == nullptr) return when;
  if (!device->adapter.empty()) {
    const std::string slot = device->pci_address.empty() ? "" : ", device " + device->pci_address;
    return formatted("{} on {}, {}{}", when, device->adapter, device->model, slot);
  }
  if (!device->gpu) return formatted("{} on {}, cores {}", when, device->model, device->cpus);
  const auto known = [](const std::string& text) { return text.empty() ? "unknown" : text; };
  return formatted("{} on {} {}, PCI {}, serial {}, VBIOS {}, driver {}", when, device->model,
                   device->id, device->pci_address, known(device->serial), known(device->vbios),
                   known(device->driver));
}

std::vector<std::string> gap_lines(const std::vector<Gap>& gaps) {
  std::map<Gap, std::vector<std::string>> subjects;
  for (const Gap& gap : gaps) {
    subjects[{gap.kind, gap.host, gap.detail}].push_back(gap.quantity.empty() ? gap.check
                                                                              : gap.quantity);
  }
  std::map<std::string, std::set<std::string>> hosts;
  for (const auto& [gap, names] : subjects) {
    const auto sentence = gap_sentences.find(gap.kind);
    const std::string list = joined(names, ", ");
    // The other kinds are those of a sign-off, whose detail says it all.
    hosts[sentence == gap_sentences.end()
              ? gap.detail
              : format_erased(sentence->second, fmt::make_format_args(gap.detail, list))]
        .insert(gap.host);
  }
  return with_hosts(hosts);
}

std::vector<std::string> with_hosts(const std::map<std::string, std::set<std::string>>& texts) {
  std::vector<std::string> lines;
  lines.reserve(texts.size());
  for (const auto& [text, hosts] : texts) {
    lines.push_back(hosts.contains("") ? text : formatted("{} ({})", text, fold_hosts(hosts)));
  }
  return lines;
}

}  // namespace rowgemm::accept
