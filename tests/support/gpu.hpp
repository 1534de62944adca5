#pragma once

#include "cuda/gpus.hpp"
#include "support/products.hpp"

namespace rowgemm::test {

inline constexpr std::array own_kernels{cuda::KernelChoice::tuned, cuda::KernelChoice::sm80,
                                        cuda::KernelChoice::portable, cuda::KernelChoice::textbook};

/// Skips its tests where there is no GPU.
class OnGpu : public ::testing::Test {
 protected:
  void SetUp() override {
    const cuda::VisibleGpus visible = cuda::find_gpus();
    if (visible.gpus.empty()) GTEST_SKIP() << visible.absence;
    gpu_ = visible.gpus.front();
  }

  const GpuInfo& gpu() const { return gpu_; }

 private:
  GpuInfo gpu_;
};

/// In one launch.
inline HostMatrix resident_product(Backend& backend, ConstView a, ConstView b,
                                   Index device_bytes = 4 * gib) {
  const auto product = backend.resident({a.rows, b.columns, a.columns}, a.precision, device_bytes);
  product->load_a(a);
  product->load_b({0, b.rows}, b);
  product->poison();
  product->run(1, keep_going);
  HostMatrix c = poisoned(a.rows, b.columns, a.precision);
  product->fetch(c.view());
  return c;
}

/// In slabs, all but the first added to C.
inline HostMatrix piped_product(Backend& backend, ConstView a, ConstView b,
                                Index device_bytes = 4 * gib) {
  HostMatrix c = poisoned(a.rows, b.columns, a.precision);
  backend.reserve({a.precision, {a.rows, b.columns, a.columns}, 1, device_bytes});
  backend.submit({a, b, c.view(), {0, a.columns}}, keep_going);
  backend.finish(keep_going);
  backend.release();
  return c;
}

}  // namespace rowgemm::test
