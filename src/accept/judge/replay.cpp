#include "accept/judge/replay.hpp"

#include <iomanip>
#include <sstream>

#include "accept/host_list.hpp"
#include "io/input/refusal.hpp"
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

/// Gives the command a class with these keys. A few devices have no peers, and they would fail the
/// census of the site's own configuration.
std::string with_class(const std::vector<std::string>& keys, const std::string& command) {
  if (keys.empty()) return command;
  const std::string text = formatted("class = [{{name = \"replay\", {}}}]", joined(keys, ", "));
  return formatted("echo {} | {} --config /dev/stdin", io::shell_word(text), command);
}

std::vector<std::string> floor_of(const Ruling& ruling, double limit) {
  if (ruling.quantity.empty()) return {};
  return {formatted("floors.{} = {:.6g}", ruling.quantity, limit)};
}

std::string adapter_names_key(const std::string& name) {
  std::ostringstream key;
  key << "adapter-names = " << std::quoted(name);
  return key.str();
}

std::string adapter_rate_key(double gbs) {
  return formatted("adapter-rate = \"{}Gbit/s\"", 8 * gbs);
}

}  // namespace

std::string replay_of(const Evidence& evidence, const DeviceFacts& device, const Ruling& ruling,
                      const std::string& precision, double limit) {
  if (!ruling.replay.empty()) return with_class(floor_of(ruling, limit), ruling.replay);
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
  return with_class(floor_of(ruling, limit), command);
}

std::string replay_on(const Evidence& evidence, const std::set<std::string>& hosts,
                      const DeviceFacts& end, const Ruling& ruling, double limit) {
  std::vector<std::string> keys = floor_of(ruling, limit);
  if (!end.adapter.empty()) {
    keys.push_back(adapter_names_key(end.adapter));
    if (ruling.quantity.empty() && limit > 0) keys.push_back(adapter_rate_key(limit));
  }
  std::set<Index> ranks;
  for (const DeviceFacts& device : evidence.devices) {
    if (device.host == end.host && device.rank >= 0) ranks.insert(device.rank);
  }
  // The state of a port is read in every run, and its errors show under the load of its own check.
  std::string check = ruling.check;
  if (evidence.check(check).name.empty()) check = hosts.size() > 1 ? "adapters" : "census";
  return with_class(
      keys,
      formatted("srun --nodelist={} --ntasks-per-node={} rowgemm accept --only {} --duration {}s",
                io::shell_word(fold_hosts(hosts)), ranks.size(), check,
                evidence.terms.duration_seconds));
}

std::string replay_for_ports(const std::string& host, const std::string& name,
                             const NodeClass& bought) {
  std::vector<std::string> keys;
  if (!name.empty()) keys.push_back(adapter_names_key(name));
  if (name.empty() && bought.adapters > 0)
    keys.push_back(formatted("adapters = {}", bought.adapters));
  if (name.empty() && bought.adapter_gbs > 0) keys.push_back(adapter_rate_key(bought.adapter_gbs));
  return with_class(keys, formatted("srun --nodelist={} --ntasks-per-node=1 rowgemm accept --only "
                                    "census",
                                    io::shell_word(host)));
}

std::string replay_for_nvlinks(Index expected) {
  return with_class({formatted("nvlinks = {}", expected)}, "rowgemm accept --only census");
}

}  // namespace rowgemm::accept
