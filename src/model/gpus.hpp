#pragma once

// All that the program sees of a node's GPUs and their sensors. src/cuda implements it.

#include <array>

#include "model/acceptance/evidence.hpp"
#include "model/backend.hpp"
#include "model/results.hpp"

namespace rowgemm {

enum class KernelChoice { tuned, portable, textbook, cublas, sm80 };
constexpr std::array<std::string_view, 5> kernel_choices{"tuned", "portable", "textbook", "cublas",
                                                         "sm80"};

struct VisibleGpus {
  std::vector<GpuInfo> gpus;  ///< by ordinal
  std::string absence;        ///< why there are none
  Index error = 0;  ///< CUDA's code, if it cannot start for a cause that no job could avoid
};

/// One GPU's sensors. Any thread may read them.
class Sensors {
 public:
  virtual ~Sensors() = default;

  /// Fills in the serial number, the VBIOS, the driver and the NVLinks.
  virtual void describe(DeviceFacts& device) const = 0;
  /// Reads all but the sample's device and time. It takes the oldest Xid event that waits.
  virtual Sample read() const = 0;
  /// Reads what "model/acceptance/state.hpp" lists, but for the readings' device and time.
  virtual std::vector<Reading> state() const = 0;
  /// The clock and the power, or nothing unless the GPU tells both.
  virtual std::optional<Draw> draw() const = 0;
  virtual Index throttle_reasons() const = 0;
  /// The energy used since the driver was loaded, or a negative number if it is unknown.
  virtual double joules() const = 0;
  /// How many processes compute on the GPU, including this one, or -1 if that is unknown.
  virtual Index processes() const = 0;
};

/// One GPU's part in sums over several.
class AllReduce {
 public:
  /// An Error of NCCL's, and not of the GPU's, names this as its check.
  static constexpr const char* check = "nccl";

  virtual ~AllReduce() = default;
  /// All GPUs call this together, with fp32 matrices that have no padding. It returns when this GPU
  /// has the sums.
  virtual void add(ConstView terms, View sums) = 0;
};

class GpuSystem {
 public:
  virtual ~GpuSystem() = default;

  /// "CUDA 13.0" or "no CUDA".
  virtual std::string toolkit() const = 0;
  /// What every output is marked with if these GPUs are not real, and otherwise nothing.
  virtual std::string simulation() const { return {}; }
  /// How long a simulated GPU has worked, by a clock of its own that the host's load cannot slow.
  virtual double simulated_seconds(const GpuInfo& /*gpu*/) const { return 0; }
  /// How many cores a simulated node has if its cores are simulated too, and otherwise 0.
  virtual Index simulated_cores() const { return 0; }
  /// A guess that does not start the driver. If it is false, `find` returns at once.
  virtual bool driver_present() const = 0;
  /// Starts the driver, but no context.
  virtual VisibleGpus find() const = 0;
  /// Counts the node's GPUs that are not lost, without starting work on them. That includes those
  /// that CUDA_VISIBLE_DEVICES hides, and those that this process has no permission for. It gives
  /// -1 if there is no NVML, or this process may not use it.
  virtual Index count_all() const = 0;
  /// Counts the node's GPUs that this process has no permission for.
  virtual Index count_denied() const = 0;
  /// NVML's numbers for the GPUs that have fallen off the bus. These no longer give their UUIDs.
  virtual std::vector<Index> lost() const = 0;
  /// The cores on the GPU's own NUMA node, or none if that is unknown.
  virtual std::vector<Index> cores_near(const GpuInfo& gpu) const = 0;

  /// Waits for all work on the GPU whose memory holds `address`, and gives that GPU's ordinal. It
  /// gives -1 for any other memory.
  virtual Index await_holder(const void* address) const = 0;

  /// With `always_emulate`, fp64-emulated runs natively only for accuracy, and never for speed.
  virtual std::unique_ptr<Backend> backend(const GpuInfo& gpu, KernelChoice kernel,
                                           bool always_emulate) const = 0;
  /// Null if there is no NVML, or it does not know this GPU.
  virtual std::unique_ptr<Sensors> sensors(const std::string& uuid) const = 0;
  /// Shows a range on Nsight's timeline.
  virtual Lease trace(const char* name) const = 0;

  /// Lets `gpu` read the memory of another GPU of this process, for as long as the result lives. It
  /// is null if the two have no peer access.
  virtual std::shared_ptr<std::byte> open_peer(const GpuInfo& gpu, const GpuInfo& owner,
                                               std::byte* memory) const = 0;
  /// Gives a ticket to a whole allocation, for other processes of the node. It is empty if CUDA
  /// refuses.
  virtual std::string share(const GpuInfo& gpu, std::byte* memory) const = 0;
  /// Does what `open_peer` does, for the memory of another process.
  virtual std::shared_ptr<std::byte> open_shared(const GpuInfo& gpu,
                                                 const std::string& ticket) const = 0;
  /// One member calls this, and gives all of them the ticket.
  virtual std::string invite_to_all_reduce() const = 0;
  /// All `gpus` members call this together, each on a thread of its own.
  virtual std::unique_ptr<AllReduce> all_reduce(const GpuInfo& gpu, const std::string& ticket,
                                                Index place, Index gpus) const = 0;
};

/// The one that the program was linked with: NVIDIA's, or in the tests a simulated one.
const GpuSystem& gpu_system();

}  // namespace rowgemm
