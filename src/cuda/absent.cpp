// Stands in for all that needs the CUDA runtime, in a build without it.

#include "cuda/system.hpp"

namespace rowgemm::cuda {

constexpr const char* absence = "this rowgemm was built without CUDA";

std::string System::toolkit() const {
  return "no CUDA";
}

bool System::driver_present() const {
  return false;
}

VisibleGpus System::find() const {
  return {{}, absence};
}

Index System::await_holder(const void* /*address*/) const {
  return -1;
}

std::unique_ptr<Backend> System::backend(const GpuInfo& /*gpu*/, KernelChoice /*kernel*/,
                                         bool /*always_emulate*/) const {
  throw Error(Verdict::invalid, absence);
}

Lease System::trace(const char* /*name*/) const {
  return {};
}

}  // namespace rowgemm::cuda
