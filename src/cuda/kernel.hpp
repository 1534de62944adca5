#pragma once

#include <memory>
#include <string>

#include "cuda/gpus.hpp"
#include "cuda/kernels/launch.hpp"

namespace rowgemm::cuda {

/// What multiplies matrices that are in device memory.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual std::string name(Precision precision) const = 0;
  virtual bool exact(Precision precision) const = 0;
  virtual Grid enqueue(const Launch& launch) = 0;
};

/// For the current device, which `gpu` describes.
std::unique_ptr<Kernel> make_kernel(KernelChoice choice, const GpuInfo& gpu);

/// Loads cuBLAS, and throws if it cannot be found.
std::unique_ptr<Kernel> make_cublas_kernel();

}  // namespace rowgemm::cuda
