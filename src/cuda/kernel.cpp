#include "cuda/kernel.hpp"

#include "cuda/runtime.hpp"

namespace rowgemm::cuda {
namespace {

struct Entry {
  const char* name;
  Grid (*launch)(const Launch&);
};

class OwnKernel final : public Kernel {
 public:
  OwnKernel(Entry fp64, Entry fp32) : fp64_(fp64), fp32_(fp32) {}

  std::string name(Precision precision) const override { return entry(precision).name; }
  bool exact(Precision precision) const override { return precision == stored_as(precision); }

  Grid enqueue(const Launch& launch) override {
    const Grid grid = entry(launch.c.precision).launch(launch);
    check(cudaGetLastError(), "starting a kernel");
    return grid;
  }

 private:
  const Entry& entry(Precision precision) const {
    return stored_as(precision) == Precision::fp64 ? fp64_ : fp32_;
  }

  Entry fp64_;
  Entry fp32_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(KernelChoice choice, const GpuInfo& gpu) {
  if (choice == KernelChoice::cublas) return make_cublas_kernel();
  if (choice == KernelChoice::tuned && gpu.compute_capability == "9.0") {
    return std::make_unique<OwnKernel>(Entry{"sm90-tensor", launch_fp64_sm90},
                                       Entry{"sm90-fma", launch_fp32_sm90});
  }
  const Entry both = choice == KernelChoice::textbook ? Entry{"textbook", launch_textbook}
                                                      : Entry{"portable", launch_portable};
  return std::make_unique<OwnKernel>(both, both);
}

}  // namespace rowgemm::cuda
