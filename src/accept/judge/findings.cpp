#include "accept/judge/findings.hpp"

#include <algorithm>
#include <functional>

#include "accept/judge/peers.hpp"
#include "accept/judge/sentences.hpp"
#include "model/text.hpp"

namespace rowgemm::accept {
namespace {

/// Gives the options that cover as much of the device's memory as a check of this run did.
std::string memory_options(const Evidence& evidence, const DeviceFacts& device,
                           const std::string& check) {
  for (const Tally& tally : evidence.tallies) {
    if (tally.check != check || evidence.devices.at(tally.device).id != device.id) continue;
    // It asks for an eighth more, because the check rounds down to whole matrices.
    return formatted(" {} {}", device.gpu ? "--device-memory" : "--host-share 90% --host-memory",
                     tally.bytes + tally.bytes / 8);
  }
  return {};
}

/// Gives a command that runs the check again on this device alone.
std::string replay_of(const Evidence& evidence, const DeviceFacts& device, const Ruling& ruling,
                      const std::string& precision) {
  const Terms& terms = evidence.terms;
  std::string command =
      device.gpu ? formatted("CUDA_VISIBLE_DEVICES={} rowgemm accept --host-cores off", device.id)
                 : formatted("CUDA_VISIBLE_DEVICES= taskset -c {} rowgemm accept --threads {}",
                             device.cpus, device.threads);
  if (device.kernel == "cublas" || terms.backend == "blas" || terms.backend == "serial")
    command += " --backend " + (device.gpu ? device.kernel : terms.backend);
  if (!device.kernel.empty() && device.kernel != "tuned" && device.kernel != "cublas")
    command += (device.gpu ? " --gpu-kernel " : " --cpu-kernel ") + device.kernel;
  // What the watchdog or the sensors found is looked for again under the first check's load.
  const CheckFacts& check = evidence.check(ruling.check);
  command += formatted(" --only {} --precision {} --size {} --seed {} --duration {}s",
                       check.tests_devices() ? check.name : evidence.checks.at(0).name,
                       precision.empty() ? joined(terms.precisions, ",") : precision, device.size,
                       terms.seed, terms.duration_seconds);
  if (check.load == load::bytes) command += memory_options(evidence, device, check.name);
  return command;
}

std::string with_floor(const std::string& command, const Ruling& ruling, double limit) {
  if (ruling.quantity.empty()) return command;
  // A lone device has no peers, and it would fail the census of the site's own configuration.
  return formatted(
      "echo 'class = [{{name = \"replay\", floors.{} = {:.6g}}}]' | {} --config /dev/stdin",
      ruling.quantity, limit, command);
}

}  // namespace

void Findings::add(const DeviceFacts& device, Ruling ruling, const std::string& precision,
                   double limit) {
  ruling.host = device.host;
  ruling.rank = device.rank;
  ruling.device = device.id;
  const bool of_node = evidence.check(ruling.check).part == part::node;
  if (!of_node && ruling.verdict >= Verdict::slow) {
    if (ruling.replay.empty()) ruling.replay = replay_of(evidence, device, ruling, precision);
    ruling.replay = with_floor(ruling.replay, ruling, limit);
  }
  add(worded(ruling, sighting(ruling, evidence.terms,
                              of_node || ruling.part == all_gpus ? nullptr : &device)));
}

Judgement Findings::close() {
  std::vector<Ruling>& rulings = judgement_.rulings;
  for (Ruling& ruling : rulings) {
    tested_.erase({ruling.host, ruling.check});
    if (ruling.message.empty()) ruling = worded(ruling);
  }
  for (const auto& [host, check] : tested_) add({Verdict::pass, check, "", host});
  std::ranges::stable_sort(rulings, std::greater(), &Ruling::verdict);
  std::set<Gap> listed;
  std::erase_if(judgement_.gaps, [&](const Gap& gap) { return !listed.insert(gap).second; });
  judgement_.untested = gap_lines(judgement_.gaps);
  judgement_.notes = with_hosts(notes_);
  return judgement_;
}

}  // namespace rowgemm::accept
