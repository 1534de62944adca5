#include <algorithm>
#include <array>
#include <optional>

#include "accept/judge/findings.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// Says whether an Xid proves no fault of the hardware.
bool is_harmless(Index xid) {
  // NVIDIA's Xid catalogue gives IGNORE as the immediate action for these.
  const std::set<Index> ignored{14,  37,  38,  43,  44,  63,  66,  67,  92,  93, 106,
                                107, 108, 121, 137, 141, 152, 153, 157, 160, 161};
  const bool of_a_program = xid == 13 || xid == 31 || xid == 45;
  // NVML does not say whether such an error was fatal. A fatal one also ends the work on the GPU.
  const bool of_nvlink = xid >= 144 && xid <= 150;
  const bool of_power_smoothing = xid >= 162 && xid <= 165;
  return ignored.contains(xid) || of_a_program || of_nvlink || of_power_smoothing;
}

Index highest_of(const std::vector<Sample>& samples, Index Sample::*member) {
  Index most = -1;
  for (const Sample& sample : samples) most = std::max(most, sample.*member);
  return most;
}

/// A PCIe link. An idle one slows down to save power, so only its best readings count.
struct Link {
  Index generation = 0;
  Index width = 0;

  bool below(const Link& other) const {
    return generation < other.generation || width < other.width;
  }
};

/// Says whether every server gives this model its full link. Healthy nodes run others, such as the
/// L40S and the T4, at x8 of x16, and a GH200 or a GB200 hardly uses PCIe.
bool needs_full_link(const std::string& model) {
  std::string words = " " + model + " ";
  std::ranges::replace(words, '-', ' ');
  return std::ranges::any_of(std::array{" A100 ", " H100 ", " H200 ", " B200 "},
                             [&](const char* name) { return words.find(name) != words.npos; });
}

class TelemetryJudge {
 public:
  TelemetryJudge(Findings& findings, const DeviceFacts& gpu, const std::vector<Sample>& samples)
      : findings_(findings),
        gpu_(gpu),
        samples_(samples),
        first_(samples.front()),
        last_(samples.back()) {}

  void judge() {
    findings_.tested(gpu_.host, "telemetry");
    memory_errors();
    xids();
    // NVML also calls both of the first two a hardware slowdown.
    if (!slowdown(Sample::thermal_slowdown, "heat") &&
        !slowdown(Sample::power_brake, "the power brake"))
      slowdown(Sample::hardware_slowdown, "a hardware slowdown");
  }

  /// `usual` is the link that most GPUs of this model and class have.
  void judge_link(const Link& reached, const Link& usual) {
    const Link possible{first_.pcie_best_generation, first_.pcie_best_width};
    if (!reached.below(possible)) return;
    const std::string message =
        formatted("the PCIe link reached generation {} x{}, of a possible {} x{}",
                  reached.generation, reached.width, possible.generation, possible.width);
    if (needs_full_link(gpu_.model) || reached.below(usual)) {
      rule(Verdict::slow, message, last_.time);
    } else {
      findings_.note(message + ", which may be how the node was built", gpu_.host);
    }
  }

 private:
  void rule(Verdict verdict, const std::string& message, double time) {
    findings_.add(gpu_,
                  {.verdict = verdict, .check = "telemetry", .detail = message, .time = time});
  }

  /// A GPU that has failed may stop answering, so its last reading need not be its highest.
  Index highest(Index Sample::*member) const { return highest_of(samples_, member); }

  bool rose(Index Sample::*counter) const {
    return first_.*counter >= 0 && highest(counter) > first_.*counter;
  }

  void memory_errors() {
    const auto fail_if_rose = [&](Index Sample::*counter, const char* what) {
      if (rose(counter))
        rule(Verdict::failed,
             formatted("{} rose from {} to {}", what, first_.*counter, highest(counter)),
             last_.time);
    };
    fail_if_rose(&Sample::ecc_uncorrected, "uncorrectable ECC errors");
    fail_if_rose(&Sample::rows_uncorrected, "rows remapped for uncorrectable errors");
    if (highest(&Sample::remap_failed) > 0)
      rule(Verdict::failed, "remapping a row of memory has failed", last_.time);
    if (rose(&Sample::ecc_corrected) || rose(&Sample::rows_corrected))
      findings_.note("a GPU corrected memory errors during the run", gpu_.host);
    if (first_.ecc_uncorrected > 0)
      findings_.note("a GPU had uncorrectable ECC errors before the run", gpu_.host);

    if (first_.ecc_uncorrected < 0) findings_.untested({"no-ecc", gpu_.host});
  }

  void xids() {
    std::set<Index> seen;
    for (const Sample& sample : samples_) {
      if (sample.xid <= 0 || !seen.insert(sample.xid).second) continue;
      const std::string message = formatted("the driver raised Xid {}", sample.xid);
      if (is_harmless(sample.xid)) {
        findings_.note(message, gpu_.host);
      } else {
        rule(Verdict::failed, message, sample.time);
      }
    }
    if (first_.xid < 0) findings_.untested({"no-xids", gpu_.host});
  }

  /// Judges one cause of a lowered clock, and says whether it lasted for several samples in a row.
  bool slowdown(Index reasons, const char* cause) {
    Index slowed = 0;
    Index in_a_row = 0;
    std::optional<double> lasted_at;
    for (std::size_t i = 0; i < samples_.size(); ++i) {
      if (i > 0 && samples_[i - 1].xid > 0) continue;  // It was taken at once, for a further Xid.
      in_a_row = (samples_[i].throttle_reasons & reasons) != 0 ? in_a_row + 1 : 0;
      if (in_a_row > 0) ++slowed;
      if (in_a_row == least_windows && !lasted_at) lasted_at = samples_[i].time;
    }
    if (lasted_at) {
      rule(Verdict::slow,
           formatted("{} lowered the clock in {} of {} samples, at up to {} °C", cause, slowed,
                     samples_.size(), highest(&Sample::temperature_celsius)),
           *lasted_at);
    } else if (slowed > 0) {
      findings_.note(formatted("{} lowered a GPU's clock for a moment", cause), gpu_.host);
    }
    return lasted_at.has_value();
  }

  Findings& findings_;
  const DeviceFacts& gpu_;
  const std::vector<Sample>& samples_;
  const Sample& first_;
  const Sample& last_;
};

void judge_links(Findings& findings, const std::vector<std::vector<Sample>>& samples) {
  const Evidence& evidence = findings.evidence;
  if (!evidence.terms.finished) return;
  std::map<std::string, std::string> classes;
  for (const NodeFacts& node : evidence.nodes) classes[node.host] = node.node_class;
  const auto kind_of = [&](Index gpu) {
    return std::pair(classes[evidence.devices[gpu].host], evidence.devices[gpu].model);
  };
  // Only a GPU that was loaded for long enough is sure to have woken its link.
  std::map<Index, Link> links;
  for (const Tally& tally : evidence.tallies) {
    const std::vector<Sample>& own = samples.at(tally.device);
    const Link link{highest_of(own, &Sample::pcie_generation),
                    highest_of(own, &Sample::pcie_width)};
    if (evidence.check(tally.check).tests_devices() && std::ssize(own) >= 2 * least_windows &&
        link.generation > 0 && link.width > 0) {
      links[tally.device] = link;
    }
  }
  std::map<std::pair<std::string, std::string>, std::vector<Link>> alike;
  for (const auto& [gpu, link] : links) alike[kind_of(gpu)].push_back(link);
  for (auto& [kind, all] : alike)
    std::ranges::sort(all, {},
                      [](const Link& link) { return std::pair(link.generation, link.width); });
  for (const auto& [gpu, link] : links) {
    const std::vector<Link>& all = alike[kind_of(gpu)];
    TelemetryJudge(findings, evidence.devices[gpu], samples[gpu])
        .judge_link(link, all[(all.size() - 1) / 2]);
  }
}

}  // namespace

void judge_telemetry(Findings& findings) {
  const std::vector<DeviceFacts>& devices = findings.evidence.devices;
  std::vector<std::vector<Sample>> samples(devices.size());
  for (const Sample& sample : findings.evidence.telemetry)
    samples.at(sample.device).push_back(sample);
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (!samples[i].empty()) {
      TelemetryJudge(findings, devices[i], samples[i]).judge();
    } else if (devices[i].gpu && devices[i].rank >= 0) {
      findings.untested({"no-telemetry", devices[i].host});
    }
  }
  judge_links(findings, samples);
}

}  // namespace rowgemm::accept
