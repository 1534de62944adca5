// How the blocks of Hopper's kernels wait for each other: in a relay, and to keep in step.

#include <map>

#include "cuda/kernel.hpp"
#include "cuda/runtime.hpp"
#include "support/gpu.hpp"

namespace rowgemm::test {
namespace {

using Launcher = std::function<KernelGrid(const cuda::Launch&)>;

HostMatrix product_by(const Launcher& kernel, const GpuInfo& gpu, ConstView a, ConstView b) {
  HostMatrix c(a.rows, b.columns, a.precision);
  fill(c.view(), 0);
  cuda::on_host_matrices({"tried", kernel, false}, gpu)(a, b, c.view());
  return c;
}

/// Gives a kernel these `signals`, which are the count of arrivals and then the batons, and reads
/// them back. The kernel is told of as many multiprocessors as there are batons for, and to
/// overwrite C.
Launcher signalling(const Launcher& kernel, std::vector<int>& signals) {
  return [&](cuda::Launch launch) {
    const Index bytes = std::ssize(signals) * Index{sizeof(int)};
    const cuda::DeviceBuffer memory(bytes);
    const auto copy = [&](void* to, const void* from) {
      cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, launch.stream), "copying");
      cuda::check(cudaStreamSynchronize(launch.stream), "copying");
    };
    launch.accumulate = false;
    launch.multiprocessors = static_cast<int>(signals.size()) / cuda::batons_per_multiprocessor;
    launch.arrivals = reinterpret_cast<unsigned*>(memory.data());
    launch.batons = reinterpret_cast<int*>(memory.data()) + 1;
    copy(memory.data(), signals.data());
    const KernelGrid grid = kernel(launch);
    copy(signals.data(), memory.data());
    return grid;
  };
}

void expect_sound_signals(const Launcher& kernel, const GpuInfo& gpu, ConstView a, ConstView b) {
  const HostMatrix unsignalled = product_by(kernel, gpu, a, b);
  const auto left_by = [&](int crowding, int arrivals) {
    std::vector<int> signals(1 + crowding * gpu.multiprocessors * cuda::batons_per_multiprocessor);
    signals[0] = arrivals;
    const HostMatrix c = product_by(signalling(kernel, signals), gpu, a, b);
    EXPECT_TRUE(same_bits(c.view(), unsignalled.view()));
    return signals;
  };
  // With twice the blocks, they cannot all run at once.
  for (const int crowding : {1, 2}) {
    const std::vector<int> left = left_by(crowding, 0);
    EXPECT_EQ(std::ranges::count(left, 0), std::ssize(left));
  }
  // With a count that starts one short, blocks wait in vain and must go on.
  EXPECT_NE(left_by(1, -1)[0], -1) << "the blocks were not kept in step";
}

using GpuSignals = OnGpu;

/// On an H100 each of these has waves in step and then a relay, in every kernel. In bf16 each takes
/// another of the four largest tiles.
TEST_F(GpuSignals, ChangeNoBitAndAreLeftZero) {
  if (!cuda::runs_sm90(KernelChoice::tuned, gpu())) GTEST_SKIP() << "this GPU is no Hopper";
  cuda::select(gpu());
  const std::vector<Shape> shapes{
      {3662, 3459, 2455}, {4233, 4991, 4034}, {4854, 3518, 2544}, {4780, 2574, 2209}};
  const std::map<Precision, Launcher> kernels{
      {Precision::fp64, cuda::launch_fp64_sm90}, {Precision::fp32, cuda::launch_fp32_sm90},
      {Precision::tf32, cuda::launch_tf32_sm90}, {Precision::bf16, cuda::launch_half_sm90},
      {Precision::fp16, cuda::launch_half_sm90}, {Precision::fp8, cuda::launch_fp8_sm90}};
  for (const auto& [precision, kernel] : kernels) {
    for (const Shape shape : shapes) {
      SCOPED_TRACE(label(shape, precision));
      expect_sound_signals(kernel, gpu(), generated(shape.m, shape.k, precision, Operand::a).view(),
                           generated(shape.k, shape.n, precision, Operand::b).view());
    }
  }
}

}  // namespace
}  // namespace rowgemm::test
