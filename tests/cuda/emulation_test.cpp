#include <cstdlib>

#include "emulation/guard.hpp"
#include "io/input/input.hpp"
#include "model/device_layout.hpp"
#include "support/accuracy.hpp"
#include "support/gpu.hpp"

namespace rowgemm::test {
namespace {

namespace reasons = emulation::reasons;

class GpuEmulation : public OnGpu {
 protected:
  std::unique_ptr<Backend> eager(KernelChoice kernel = KernelChoice::tuned) const {
    return gpu_system().backend(gpu(), kernel, true);
  }

  /// Prints a row of the table in docs/emulation.md.
  void expect_native_accuracy(const std::string& name, ConstView a, ConstView b,
                              bool must_emulate) const {
    SCOPED_TRACE(name);
    const Reference reference(a, b);
    const Errors native = reference.native_errors();
    const auto backend = eager();
    const Computed c = resident_product(*backend, a, b);
    const std::vector<Route>& routes = c.routes;
    ASSERT_EQ(routes.size(), 1);
    EXPECT_TRUE(routes[0].moduli > 0 || !must_emulate) << routes[0].reason;
    const Errors ours = reference.errors_of(c.view());
    EXPECT_LE(ours.largest, 2 * native.largest);
    EXPECT_LE(ours.typical, 1.5 * native.typical);
    std::cout << formatted("| {} | {} | {} | {:.2f} | {:.2f} | {:.2f} |\n", name, routes[0].moduli,
                           routes[0].reason, native.largest * 0x1p53, ours.largest / native.largest,
                           ours.typical / native.typical);

    for (const auto& [left, right] : {std::pair{400, 400}, {-400, -400}, {-400, 400}}) {
      const Computed again =
          resident_product(*backend, scaled(a, left).view(), scaled(b, right).view());
      EXPECT_EQ(again.routes.at(0).moduli, routes[0].moduli);
      EXPECT_TRUE(same_bits(again.view(), scaled(c.view(), left + right).view()));
    }
    EXPECT_LE(reference.errors_of(piped_product(*backend, a, b).view()).largest,
              2 * native.largest);
    const auto through_cublas = eager(KernelChoice::sm80);
    EXPECT_EQ(through_cublas->traits(a.precision).kernel, "cuBLAS-int8");
    EXPECT_TRUE(same_bits(resident_product(*through_cublas, a, b).view(), c.view()));
  }
};

TEST_F(GpuEmulation, IsAsAccurateAsNativeOnHardData) {
  for (const DataKind& kind : hard_data()) {
    const Operands data = kind.make({301, 263, 4099});
    expect_native_accuracy(kind.name, data.a.view(), data.b.view(), kind.must_emulate);
  }
}

TEST_F(GpuEmulation, IsAsAccurateAsNativeOnRealMatrices) {
  const char* folder = std::getenv("ROWGEMM_SAMPLES");
  if (folder == nullptr) GTEST_SKIP() << "ROWGEMM_SAMPLES is not set";
  for (const std::string name : {"bcsstk13", "olm1000"}) {
    const auto input = io::open_input(formatted("{}/{}.mtx", folder, name), {});
    const Index side = input->info().rows;
    const HostMatrix a(side, side, Precision::fp64_emulated);
    input->read({{0, side}, {0, side}}, a.view());
    expect_native_accuracy(name + ", squared", a.view(), a.view(), false);
  }
}

TEST_F(GpuEmulation, IntegersAreExactInAnyShapeAndWorkspace) {
  const DataKind integers =
      drawn("", true, [](auto& random) { return std::rint(9999 * uniform(random)); });
  // On an H100 the last has enough deep tiles for the blocks to be kept in step.
  for (const Shape shape :
       {Shape{1, 1, 1}, {3, 5, 70001}, {9001, 7, 30}, {531, 777, 601}, {257, 4001, 2100}}) {
    const Operands data = integers.make(shape);
    const HostMatrix expected = fma_loop(data.a.view(), data.b.view());
    for (const KernelChoice kernel : {KernelChoice::tuned, KernelChoice::portable}) {
      const auto backend = eager(kernel);
      for (const Index workspace : {5 * mib, gib}) {
        SCOPED_TRACE(label(shape, Precision::fp64_emulated));
        const Computed c = resident_product(*backend, data.a.view(), data.b.view(),
                                            resident_bytes(shape, Precision::fp64) + workspace);
        const Computed piped = piped_product(*backend, data.a.view(), data.b.view(), 24 * mib);
        for (const Computed* each : {&c, &piped}) {
          EXPECT_TRUE(same_bits(each->view(), expected.view()));
          for (const Route& route : each->routes) EXPECT_EQ(route.reason, reasons::exact);
        }
      }
    }
  }
}

TEST_F(GpuEmulation, OnlyTheStripWithANaNRunsNatively) {
  const Shape shape{7000, 40, 300};
  const Operands data = hard_data().front().make(shape);
  data.a.view().row<double>(3000)[17] = NAN;
  std::fill_n(data.a.view().row<double>(5), shape.k, 0.0);
  const auto backend = eager();
  const Computed c = piped_product(*backend, data.a.view(), data.b.view());
  const std::vector<Route>& routes = c.routes;
  ASSERT_EQ(routes.size(), 2);
  EXPECT_GT(routes[0].moduli, 0);
  EXPECT_EQ(routes[1].reason, reasons::not_finite);
  EXPECT_EQ(routes[1].flops, (Shape{2048, shape.n, shape.k}.flops()));
  const HostMatrix chain = fma_loop(data.a.view(), data.b.view());
  EXPECT_TRUE(same_bits(c.view().row_block({2048, 4096}), chain.view().row_block({2048, 4096})));
  for (const Range rows : {Range{0, 2048}, Range{4096, shape.m}}) {
    const Reference reference(data.a.view().row_block(rows), data.b.view());
    EXPECT_LE(reference.errors_of(c.view().row_block(rows)).largest,
              2 * reference.native_errors().largest);
  }
}

TEST_F(GpuEmulation, OneEntryWithLittleOverlapIsNoticed) {
  const Shape shape{300, 300, 8192};
  for (const int exponent : {-12, -60}) {
    const Operands data = hard_data().front().make(shape);
    // Row 5 and column 9 are each large only where the other is tiny.
    for (Index p = 0; p < shape.k; ++p) {
      (p % 2 == 0 ? data.a.view().row<double>(5)[p] : data.b.view().row<double>(p)[9]) *=
          std::ldexp(1.0, exponent);
    }
    expect_native_accuracy(formatted("one entry's terms 2^{} of the rest", exponent), data.a.view(),
                           data.b.view(), exponent == -12);
    // In a workspace that takes B in two panels, of which only the first holds that entry.
    const auto backend = eager();
    const Computed c = resident_product(*backend, data.a.view(), data.b.view(),
                                        resident_bytes(shape, Precision::fp64) + 20 * mib);
    const Index moduli = c.routes.at(0).moduli;
    EXPECT_TRUE(exponent == -12 ? moduli > 16 : moduli == 0) << moduli;
  }
}

TEST_F(GpuEmulation, WithoutGainOrMemoryItGivesNativeBitsAndSaysWhy) {
  const Shape shape{100, 100, 100};
  const Operands data = hard_data().front().make(shape);
  const HostMatrix chain = fma_loop(data.a.view(), data.b.view());
  const auto careful = gpu_system().backend(gpu(), KernelChoice::tuned, false);
  const Computed small = piped_product(*careful, data.a.view(), data.b.view());
  EXPECT_TRUE(same_bits(small.view(), chain.view()));
  EXPECT_EQ(small.routes.at(0).reason, reasons::small);
  const Computed cramped = piped_product(*eager(), data.a.view(), data.b.view(), mib);
  EXPECT_TRUE(same_bits(cramped.view(), chain.view()));
  EXPECT_EQ(cramped.routes.at(0).reason, reasons::memory);
}

}  // namespace
}  // namespace rowgemm::test
