#pragma once

#include "model/gpus.hpp"
#include "platform/host.hpp"

namespace rowgemm::cuda {

/// NVIDIA's GPUs, through the CUDA runtime and NVML. A build without CUDA takes the functions that
/// need the runtime from absent.cpp.
class System : public GpuSystem {
 public:
  std::string toolkit() const override;
  bool driver_present() const override;
  VisibleGpus find() const override;
  Index count_all() const override;
  Index count_denied() const override;
  std::vector<Index> lost() const override;
  platform::Cores cores_near(const GpuInfo& gpu) const override {
    return platform::cores_near(gpu.pci_address);
  }
  Index await_holder(const void* address) const override;
  std::unique_ptr<Backend> backend(const GpuInfo& gpu, KernelChoice kernel,
                                   bool always_emulate) const override;
  std::unique_ptr<Sensors> sensors(const std::string& uuid) const override;
  Lease trace(const char* name) const override;
  std::shared_ptr<std::byte> open_peer(const GpuInfo& gpu, const GpuInfo& owner,
                                       std::byte* memory) const override;
  std::string share(const GpuInfo& gpu, std::byte* memory) const override;
  std::shared_ptr<std::byte> open_shared(const GpuInfo& gpu,
                                         const std::string& ticket) const override;
  std::string invite_to_all_reduce() const override;
  std::unique_ptr<AllReduce> all_reduce(const GpuInfo& gpu, const std::string& ticket, Index place,
                                        Index gpus) const override;

 private:
  virtual std::string nvml_library() const { return "libnvidia-ml.so.1"; }
  virtual std::vector<std::string> nccl_libraries() const;
  /// How many GPUs' device files this process's cgroup denies it.
  virtual Index denied_by_cgroup() const;
};

}  // namespace rowgemm::cuda
