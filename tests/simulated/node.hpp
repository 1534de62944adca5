#pragma once

// The state of the simulated node, which the CUDA runtime and NVML both show. Each process has a
// copy of its own.

#include <array>

#include "simulated/settings.hpp"
#include "simulated/streams.hpp"

namespace rowgemm::simulated {

/// Whatever its name, every GPU computes as an H100 with few multiprocessors and little memory.
namespace model {
constexpr int multiprocessors = 8;
constexpr int clock_mhz = 1980;
constexpr int memory_clock_mhz = 2619;

// These drive the simulated clock. They are near one core's rates, so that a command that sizes
// its work by the GPU's timers takes about as long as it means to.
constexpr double fp64_flops_per_second = 25e9;
constexpr double fp32_flops_per_second = 50e9;
constexpr double memory_bytes_per_second = 10e9;
constexpr double link_bytes_per_second = 5e9;
constexpr double nvlink_bytes_per_second = 0.5e9;  // for each link
constexpr double launch_seconds = 5e-6;
}  // namespace model

class Gpu {
 public:
  Gpu(const Settings& settings, Index place);

  bool has(FaultKind kind) const;
  /// Whether it is off the bus, from the start or since it fell off.
  bool lost() const { return streams.state() == Streams::State::lost; }
  /// A multiply calls this as it runs. Faults that come during a run come with the second.
  void start_product();

  std::vector<Index> xids() const;
  Index uncorrected_errors() const { return uncorrected_errors_; }

  const Index index;  ///< in NVML's order, which is that of the PCI addresses
  const std::array<std::uint8_t, 16> uuid_bytes;
  const std::string uuid;
  const std::uint64_t serial;
  const int pci_domain;
  const int pci_bus;
  const Index numa_node;
  const Index memory_bytes;
  const std::vector<Fault> faults;
  Streams streams;
  std::atomic<Index> clock_readings = 0;  ///< how often NVML was asked why the clock is lowered

 private:
  void raise_xid(Index code);

  Index products_ = 0;
  std::atomic<Index> uncorrected_errors_ = 0;
  mutable std::mutex xids_mutex_;
  std::vector<Index> xids_;
};

struct Node {
  static constexpr Index numa_nodes = 2;

  explicit Node(Settings chosen);

  /// Whether the whole node has this fault.
  bool has(FaultKind kind) const;
  /// A node without GPUs has no driver and no NVML.
  bool has_driver() const { return !gpus.empty(); }

  Settings settings;
  std::deque<Gpu> gpus;
  std::deque<Gpu> instances;  ///< under MIG, NVML's handle for the instance on each GPU
  /// What CUDA shows, by ordinal. It is unset if CUDA_VISIBLE_DEVICES names a GPU twice.
  std::optional<std::vector<Gpu*>> visible;
  Memory memory;
};

/// It reads the environment when it is first called, and throws if that is bad.
Node& node();

/// The calling thread's current device. It is a misuse if `user` finds none.
Gpu& current_gpu(const char* user);
void make_current(Gpu& gpu);

/// Whether the calling thread may run on cores that are not near the GPU.
bool runs_far_from(const Gpu& gpu);

}  // namespace rowgemm::simulated
