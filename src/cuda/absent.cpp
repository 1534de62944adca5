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

std::shared_ptr<std::byte> System::open_peer(const GpuInfo& /*gpu*/, const GpuInfo& /*owner*/,
                                             std::byte* /*memory*/) const {
  return nullptr;
}

std::string System::share(const GpuInfo& /*gpu*/, std::byte* /*memory*/) const {
  return {};
}

std::shared_ptr<std::byte> System::open_shared(const GpuInfo& /*gpu*/,
                                               const std::string& /*ticket*/) const {
  return nullptr;
}

std::vector<std::string> System::nccl_libraries() const {
  return {};
}

std::string System::invite_to_all_reduce() const {
  throw Error(Verdict::invalid, absence);
}

std::unique_ptr<AllReduce> System::all_reduce(const GpuInfo& /*gpu*/, const std::string& /*ticket*/,
                                              Index /*place*/, Index /*gpus*/) const {
  throw Error(Verdict::invalid, absence);
}

Lease System::trace(const char* /*name*/) const {
  return {};
}

}  // namespace rowgemm::cuda
