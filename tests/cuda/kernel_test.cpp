#include "cuda/kernel.hpp"

#include "cpu/blocked_multiply.hpp"
#include "cpu/instruction_sets.hpp"
#include "cuda/runtime.hpp"
#include "cuda/strips.hpp"
#include "model/bits/narrowing.hpp"
#include "support/gpu.hpp"
#include "support/tensor_core.hpp"

namespace rowgemm::test {
namespace {

using GpuKernels = OnGpu;

/// What the host says that a back end must give.
HostMatrix expected_of(const Traits& traits, ConstView a, ConstView b) {
  if (traits.tensor_core) return modelled_product(*traits.tensor_core, a, b);
  HostMatrix c(a.rows, b.columns, a.precision);
  cpu::BlockedMultiply(cpu::instruction_set("auto"), 8, cpu::host_cache_budget())(
      a, b, c.view(), false, keep_going);
  return c;
}

void expect_hosts_bits(const std::vector<std::unique_ptr<Backend>>& backends, ConstView a,
                       ConstView b) {
  HostMatrix expected;
  std::optional<TensorArithmetic> expected_by;
  for (const auto& backend : backends) {
    const Traits traits = backend->traits(a.precision);
    SCOPED_TRACE(label({a.rows, b.columns, a.columns}, a.precision) + " on " + traits.kernel);
    ASSERT_TRUE(traits.exact && traits.failed_trial.empty()) << traits.note << traits.failed_trial;
    if (expected.view().empty() || traits.tensor_core != expected_by)
      expected = expected_of(traits, a, b);
    expected_by = traits.tensor_core;
    EXPECT_TRUE(same_bits(resident_product(*backend, a, b).view(), expected.view()));
    EXPECT_TRUE(same_bits(piped_product(*backend, a, b).view(), expected.view()));
  }
}

std::vector<std::unique_ptr<Backend>> own_backends(const GpuInfo& gpu) {
  std::vector<std::unique_ptr<Backend>> backends;
  backends.reserve(own_kernels.size());
  for (const KernelChoice kernel : own_kernels)
    backends.push_back(gpu_system().backend(gpu, kernel, false));
  return backends;
}

/// On an H100 these reach every tile shape of every kernel, and relays in every kernel that has
/// them. Only `GpuSignals` gives a block several of bf16's tallest tiles.
TEST_F(GpuKernels, EveryTileShapeGivesTheHostsBits) {
  const std::vector<Shape> shapes{
      {1, 1, 1},          {67, 131, 601},     {701, 699, 70},     {1001, 1003, 5},
      {1203, 1301, 170},  {2001, 2003, 33},   {9, 17001, 300},    {17001, 9, 300},
      {40, 33001, 70},    {33001, 40, 70},    {16001, 9, 70},     {2500, 2400, 70},
      {328, 4319, 433},   {3358, 914, 865},   {3901, 4003, 531},  {2380, 1963, 2899},
      {2301, 2100, 2999}, {300, 17001, 2001}, {17001, 370, 2050}, {1500, 1450, 3001},
      {4401, 1003, 2501}, {3851, 1553, 2999}};
  const auto backends = own_backends(gpu());
  for (const Precision precision : all_precisions) {
    if (precision == Precision::fp64_emulated) continue;
    for (const Shape shape : shapes) {
      expect_hosts_bits(backends, generated(shape.m, shape.k, precision, Operand::a).view(),
                        generated(shape.k, shape.n, precision, Operand::b).view());
    }
  }
}

TEST_F(GpuKernels, TheModelGivesEveryEntryOfBadlyScaledSubnormalAndOverflowingProducts) {
  const auto backends = own_backends(gpu());
  std::mt19937 random(3);
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  for (const Precision precision : narrow_precisions) {
    // Each line of an operand has a scale of its own in one of these ranges of exponents.
    const int least = std::ilogb(least_normal(precision));
    const std::array<std::array<int, 2>, 5> ranges{{{0, 0},
                                                    {least / 3, -least / 3},
                                                    {least - 4, least + 2},
                                                    {least / 2 - 14, least / 2},
                                                    {-least / 2 - 3, 2 - least}}};
    for (const Index k : {3, 37, 1001}) {
      const HostMatrix a = generated(150, k, precision, Operand::a);
      const HostMatrix b = generated(k, 150, precision, Operand::b);
      for (Index line = 0; line < 150; ++line) {
        const int scale = between(ranges[line % 5][0], ranges[line % 5][1]);
        for (Index p = 0; p < k; ++p) {
          for (float* entry : {a.view().row<float>(line) + p, b.view().row<float>(p) + line})
            *entry = random() % 8 == 0
                         ? 0
                         : std::ldexp(*entry, scale - between(0, line % 3 == 0 ? 12 : 0));
        }
      }
      a.view().row<float>(5)[k - 1] = b.view().row<float>(1)[10] = INFINITY;
      a.view().row<float>(20)[0] = NAN;
      expect_hosts_bits(backends, a.view(), b.view());
    }
  }
}

/// Only Ada is given this kernel, but any later GPU runs it, and with small integers no sum rounds.
TEST_F(GpuKernels, AdasFp8KernelPutsEveryTermInItsPlace) {
  cuda::select(gpu());
  if (!cuda::mma_sm80_is_built(Precision::fp8)) GTEST_SKIP() << "this GPU has no code for fp8";
  const cuda::Entry ada{"Ada's", cuda::launch_mma_sm80, false};
  std::mt19937 random(5);
  const auto integers = [&](Index rows, Index columns) {
    HostMatrix made(rows, columns, Precision::fp8);
    for (Index i = 0; i < rows; ++i) {
      std::generate_n(made.view().row<float>(i), columns,
                      [&] { return static_cast<float>(random() % 9) - 4; });
    }
    return made;
  };
  for (const Shape shape : {Shape{67, 131, 601}, Shape{9, 17001, 300}, Shape{1400, 1501, 257}}) {
    const HostMatrix a = integers(shape.m, shape.k);
    const HostMatrix b = integers(shape.k, shape.n);
    const HostMatrix c(shape.m, shape.n, Precision::fp8);
    cuda::on_host_matrices(ada, gpu())(a.view(), b.view(), c.view());
    EXPECT_TRUE(same_bits(c.view(), expected_of({}, a.view(), b.view()).view()));
  }
}

TEST_F(GpuKernels, OperandsAreRoundedAsOnTheCpu) {
  std::mt19937_64 random(1);
  for (const Precision precision : narrow_precisions) {
    const HostMatrix a(1, 1, precision);
    fill(a.view(), 1);
    const HostMatrix b(1, 50003, precision);
    for (Index j = 0; j < b.view().columns; ++j) {
      // Every other entry lies on a tie, or on a value that needs no rounding.
      const std::uint32_t mask = j % 2 == 0 ? ~0U : j % 4 == 1 ? ~0xfffU : ~0x7fffU;
      b.view().row<float>(0)[j] = std::bit_cast<float>(static_cast<std::uint32_t>(random()) & mask);
    }
    b.view().row<float>(0)[0] = std::bit_cast<float>(0x7f800001);  // a NaN only in its last bit
    for (const KernelChoice kernel : own_kernels) {
      const auto backend = gpu_system().backend(gpu(), kernel, false);
      EXPECT_TRUE(
          same_bits(piped_product(*backend, a.view(), b.view()).view(), rounded(b.view()).view()))
          << name_of(precision) << " on " << backend->traits(precision).kernel;
    }
  }
}

TEST_F(GpuKernels, AnUnconfirmedKernelIsKeptOnlyIfItGivesTheChain) {
  cuda::select(gpu());
  const cuda::Entry sound{"sound", cuda::launch_textbook, false};
  const cuda::Entry reordering{
      "reordering",
      [](const cuda::Launch& launch) {
        const Box all{{0, launch.c.rows}, {0, launch.c.columns}};
        cuda::launch_textbook(cuda::part_of(launch, all, {16, launch.a.columns}));
        return cuda::launch_textbook(cuda::part_of(launch, all, {0, 16}));
      },
      false};
  const auto kept = cuda::make_kernel({sound, sound, sound, sound, sound, false}, gpu());
  EXPECT_EQ(kept->traits(Precision::fp64).kernel, "sound");
  EXPECT_EQ(kept->traits(Precision::fp64).note, "");
  const auto replaced = cuda::make_kernel({reordering, sound, sound, sound, sound, false}, gpu());
  EXPECT_EQ(replaced->traits(Precision::fp64).kernel, "portable");
  EXPECT_NE(replaced->traits(Precision::fp64).note.find("did not give the FMA chain"),
            std::string::npos);
  EXPECT_EQ(cuda::make_kernel(KernelChoice::sm80, gpu())->traits(Precision::fp64).kernel,
            "sm80-tensor");
}

}  // namespace
}  // namespace rowgemm::test
