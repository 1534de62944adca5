#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "model/backend.hpp"
#include "model/gpus.hpp"
#include "model/results.hpp"
#include "platform/host.hpp"

namespace rowgemm {

inline const std::vector<std::string> backend_names{"auto",   "cuda",   "openmp",
                                                    "serial", "cublas", "blas"};
constexpr Index most_threads = 4096;
/// A GPU's driver and context take about this long to start, and a core does about this much.
constexpr double gpu_start_seconds = 0.5;
constexpr double core_flops_per_second = 20e9;

/// What the user asked of one rank. Ranks may differ.
struct PlacementOptions {
  std::string backend = "auto";
  KernelChoice gpu_kernel = KernelChoice::tuned;
  bool always_emulate = false;  ///< even where native fp64 would be faster
  std::string cpu_kernel = "auto";
  Index threads = 0;  ///< 0 for OMP_NUM_THREADS, or else the rank's share of its mask
  Index thread_cap = most_threads;
  Index gpu_ordinal = -1;  ///< the one GPU that it may take, even if others do too, or -1 for any
  bool share_gpus = false;
  bool tests_node = false;   ///< for accept, which leaves no core out and judges the GPUs itself
  bool bind_threads = true;  ///< false to leave their affinity as it is
  Index host_bytes = 0;      ///< a cap, or 0
  Index device_bytes = 0;    ///< a cap, or 0
  Index file_bytes = 0;      ///< host memory that reading and writing files will take
};

/// Where this rank computes.
struct Placement {
  PlacementOptions options;
  RankInfo self;
  std::optional<GpuInfo> gpu;
  platform::Cores cores;           ///< those of its mask that its threads run on
  Index gpu_users = 1;             ///< ranks on this rank's GPU
  int node = 0;                    ///< the lowest rank of this rank's node
  Index ranks_per_node = 1;        ///< on the fullest node
  Index resident_bytes = 0;        ///< what the process held when `self.memory_bytes` was free
  double startup_seconds = 0;      ///< spent on starting the GPU's driver
  std::vector<RankInfo> ranks;     ///< on the root
  std::vector<GpuInfo> gpus;       ///< on the root: each that any rank sees
  std::vector<std::string> notes;  ///< on the root: what is left idle or shared, and the cure
};

/// Collective. Pairs ranks with GPUs, divides cores and sets this rank's OpenMP threads. With
/// `flops`, the work ahead, "auto" leaves GPUs alone if they could not repay their start.
Placement place(const comm::Communicator& world, const PlacementOptions& options,
                std::optional<double> flops = {});

/// Sets this rank's OpenMP threads and their cores, which `place` has done once already.
void take_threads(const Placement& placement);

std::unique_ptr<Backend> make_backend(const Placement& placement);

inline bool is_vendors(std::string_view backend) {
  return backend == "cublas" || backend == "blas";
}

/// The vendor's library on the same device.
std::unique_ptr<Backend> make_peer(const Placement& placement);

}  // namespace rowgemm
