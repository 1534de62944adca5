#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cuda/kernels/launch.hpp"
#include "cuda/trials.hpp"
#include "model/gpus.hpp"

namespace rowgemm::cuda {

/// Multiplies matrices that are in device memory. It treats fp64-emulated as native fp64.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// The first call in a narrow precision may run a trial, so the GPU must be the current one.
  virtual Traits traits(Precision precision) = 0;
  /// Starts a product whose operands have been through `prepare`. All must go to one stream.
  virtual KernelGrid enqueue(const Launch& launch) = 0;
};

/// Rounds an operand that has just arrived, if its precision is narrow.
void prepare(View operand, cudaStream_t stream);

/// One of our kernels.
struct Entry {
  const char* name;
  std::function<KernelGrid(const Launch&)> launch;
  bool scalar;           ///< plain FMAs, and no tensor cores
  bool widened = false;  ///< as in `Traits`
};

/// Runs a kernel on matrices in host memory. Both arguments must outlive the result.
AddProduct on_host_matrices(const Entry& kernel, const GpuInfo& gpu);

struct KernelSet {
  Entry fp64;
  Entry fp32;
  Entry tf32;
  Entry half;
  Entry fp8;
  bool confirmed = true;  ///< whether `fp64` is known to give the FMA chain on this GPU
  bool tuned = false;
};

/// Makes a kernel for the current device. An unconfirmed fp64 kernel is tried, and replaced if it
/// fails.
std::unique_ptr<Kernel> make_kernel(KernelSet kernels, const GpuInfo& gpu);

/// Makes the chosen kernel for the current device, which `gpu` describes.
std::unique_ptr<Kernel> make_kernel(KernelChoice choice, const GpuInfo& gpu);

/// Whether this choice gives the kernels that were written for Hopper.
bool runs_sm90(KernelChoice choice, const GpuInfo& gpu);

}  // namespace rowgemm::cuda
