#include <omp.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <set>
#include <thread>

#include "model/text.hpp"
#include "platform/host.hpp"

namespace rowgemm::platform {
namespace {

/// One cpu_set_t holds 1024 hardware threads, and the largest nodes have more.
class Mask {
 public:
  static constexpr Index capacity = 8 * CPU_SETSIZE;

  static Mask of_this_thread() {
    Mask mask;
    if (sched_getaffinity(0, sizeof(sets_), mask.sets_.data()) != 0) mask.add(0);
    return mask;
  }

  void add(Index cpu) { CPU_SET_S(cpu, sizeof(sets_), sets_.data()); }
  /// Where the kernel refuses, the thread stays as it was, which costs speed at most.
  void apply() const { sched_setaffinity(0, sizeof(sets_), sets_.data()); }

  std::vector<Index> cpus() const {
    std::vector<Index> found;
    for (Index cpu = 0; cpu < capacity; ++cpu) {
      if (CPU_ISSET_S(cpu, sizeof(sets_), sets_.data())) found.push_back(cpu);
    }
    return found;
  }

 private:
  std::array<cpu_set_t, capacity / CPU_SETSIZE> sets_{};
};

/// The mask as the launcher left it, before any `confine_to`.
const std::vector<Index>& launch_cpus() {
  static const std::vector<Index> cpus = Mask::of_this_thread().cpus();
  return cpus;
}

std::vector<Index> read_cpu_list(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return parse_cpu_list(line);
}

Index core_of(Index cpu) {
  const std::vector<Index> siblings =
      read_cpu_list(formatted("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  return siblings.empty() ? cpu : siblings.front();
}

Cores cores_of(const std::vector<Index>& cpus) {
  std::set<Index> cores;
  for (const Index cpu : cpus) cores.insert(core_of(cpu));
  return {cores.begin(), cores.end()};
}

}  // namespace

std::vector<Index> parse_cpu_list(std::string_view list) {
  std::vector<Index> cpus;
  const char* end = list.data() + list.size();
  for (const char* at = list.data(); at < end; ++at) {
    Index first = 0;
    auto read = std::from_chars(at, end, first);
    if (read.ec != std::errc{}) break;
    Index last = first;
    if (read.ptr < end && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
    for (Index cpu = first; cpu <= last && cpu < Mask::capacity; ++cpu) cpus.push_back(cpu);
    at = read.ptr;
  }
  return cpus;
}

std::string model_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown CPU";
}

Cores cores_in_mask() {
  // Under OMP_PROC_BIND the runtime has already narrowed this thread to the first of its places.
  std::vector<Index> cpus = launch_cpus();
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    cpus.insert(cpus.end(), members.begin(), members.end());
  }
  return cores_of(cpus);
}

Cores cores_allowed() {
  // A thread that asks for every CPU is given all that the cgroup allows.
  Mask granted;
  std::thread([&] {
    Mask all;
    for (Index cpu = 0; cpu < Mask::capacity; ++cpu) all.add(cpu);
    all.apply();
    granted = Mask::of_this_thread();
  }).join();
  return cores_of(granted.cpus());
}

Cores cores_near(const std::string& pci_address) {
  return cores_of(read_cpu_list("/sys/bus/pci/devices/" + pci_address + "/local_cpulist"));
}

void confine_to(const Cores& cores) {
  if (omp_get_num_places() > 0) return;  // the user has placed the threads
  Mask narrowed;
  for (const Index cpu : launch_cpus()) {
    if (std::binary_search(cores.begin(), cores.end(), core_of(cpu))) narrowed.add(cpu);
  }
#pragma omp parallel
  narrowed.apply();
}

Index preemptions() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;  // NOLINT(*-union-access)
}

}  // namespace rowgemm::platform
