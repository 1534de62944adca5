// Puts the host code of src/cuda on the simulated node, in place of src/cuda/native.cpp.

#include "cuda/system.hpp"

#include <sched.h>

#include <algorithm>
#include <numeric>

#include "simulated/node.hpp"

namespace rowgemm::simulated {
namespace {

const Gpu& gpu_of(const GpuInfo& info) {
  return *node().visible.value().at(info.ordinal);
}

constexpr Index dgx_a100_cores = 128;

/// The host's real cores are dealt among the simulated NUMA nodes. A DGX A100 has eight of those,
/// and every other one has two GPUs.
platform::Cores near_cores(const Gpu& gpu) {
  if (!node().settings.cores.empty()) {
    platform::Cores near(dgx_a100_cores / 8);
    std::iota(near.begin(), near.end(), std::array{48, 16, 112, 80}[gpu.index / 2 % 4]);
    return near;
  }
  static const platform::Cores all = platform::cores_allowed();
  const Range near = part_of({0, std::ssize(all)}, Node::numa_nodes, gpu.numa_node);
  return {all.begin() + near.begin, all.begin() + near.end};
}

class System final : public cuda::System {
 public:
  std::string simulation() const override { return "simulated GPUs"; }
  double simulated_seconds(const GpuInfo& gpu) const override {
    return gpu_of(gpu).streams.seconds();
  }
  bool driver_present() const override { return node().has_driver(); }

  Index simulated_cores() const override {
    return node().settings.cores.empty() ? 0 : dgx_a100_cores;
  }
  platform::Cores cores_near(const GpuInfo& gpu) const override { return near_cores(gpu_of(gpu)); }

 private:
  /// Given an empty name, the loader opens the program itself.
  std::string nvml_library() const override { return node().has_driver() ? "" : "/dev/null"; }
  std::vector<std::string> nccl_libraries() const override {
    return {node().has(FaultKind::no_nccl) ? "/dev/null" : ""};
  }
  Index denied_by_cgroup() const override {
    return std::ranges::count(node().settings.faults, FaultKind::hidden, &Fault::kind);
  }
};

}  // namespace

bool runs_far_from(const Gpu& gpu) {
  const platform::Cores near = near_cores(gpu);
  const auto is_near = [&](Index core) { return std::ranges::binary_search(near, core); };
  // No thread can be bound to simulated cores, so it is enough that the process has a near one.
  if (!node().settings.cores.empty()) return std::ranges::none_of(node().settings.cores, is_near);
  static const platform::Cores all = platform::cores_allowed();
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return !near.empty() && std::ranges::any_of(all, [&](Index core) {
    return CPU_ISSET(core, &mask) && !is_near(core);
  });
}

// The linker's --wrap sends the program's calls of platform::cores_in_mask to the second of these.
platform::Cores real_cores_in_mask() asm("__real__ZN7rowgemm8platform13cores_in_maskEv");
platform::Cores simulated_cores_in_mask() asm("__wrap__ZN7rowgemm8platform13cores_in_maskEv");

platform::Cores simulated_cores_in_mask() {
  return node().settings.cores.empty() ? real_cores_in_mask() : node().settings.cores;
}
}  // namespace rowgemm::simulated

const rowgemm::GpuSystem& rowgemm::gpu_system() {
  static const simulated::System system;
  return system;
}
