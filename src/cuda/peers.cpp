// One GPU's view of another's memory, within a process or between two.

#include "cuda/runtime.hpp"
#include "cuda/system.hpp"

namespace rowgemm::cuda {

std::shared_ptr<std::byte> System::open_peer(const GpuInfo& gpu, const GpuInfo& owner,
                                             std::byte* memory) const {
  select(gpu);
  const int peer = static_cast<int>(owner.ordinal);
  // Without peer access a copy would still work, but it would go through the host's memory.
  if (!succeeded(cudaDeviceEnablePeerAccess(peer, 0))) return nullptr;
  return {memory, [gpu, peer](std::byte*) {
            settle(gpu);
            succeeded(cudaDeviceDisablePeerAccess(peer));
          }};
}

std::string System::share(const GpuInfo& gpu, std::byte* memory) const {
  select(gpu);
  cudaIpcMemHandle_t handle{};
  if (!succeeded(cudaIpcGetMemHandle(&handle, memory))) return {};
  return {handle.reserved, sizeof(handle.reserved)};
}

std::shared_ptr<std::byte> System::open_shared(const GpuInfo& gpu,
                                               const std::string& ticket) const {
  select(gpu);
  cudaIpcMemHandle_t handle{};
  void* memory = nullptr;
  if (ticket.copy(handle.reserved, sizeof(handle.reserved)) != sizeof(handle.reserved) ||
      !succeeded(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess)))
    return nullptr;
  return {static_cast<std::byte*>(memory), [gpu](std::byte* opened) {
            settle(gpu);
            succeeded(cudaIpcCloseMemHandle(opened));
          }};
}

}  // namespace rowgemm::cuda
