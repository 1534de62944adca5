#include "emulation/cost.hpp"
#include "emulation/host_model.hpp"
#include "emulation/layout.hpp"

namespace rowgemm::test {
namespace {

using emulation::Choice;
using emulation::most_moduli;
namespace reasons = emulation::reasons;

constexpr Shape small{32, 32, 400};

Choice choice_for(const HostMatrix& a, const HostMatrix& b, int affordable = most_moduli) {
  return emulation::choose(HostModel(a.view(), b.view()).survey(), affordable);
}

TEST(Guard, WhatItAllowsIsAsAccurateAsNative) {
  for (const DataKind& kind : hard_data()) {
    const Operands data = kind.make(small);
    const HostModel model(data.a.view(), data.b.view());
    const Choice choice = emulation::choose(model.survey(), most_moduli);
    EXPECT_TRUE(choice.moduli > 0 || !kind.must_emulate) << kind.name << ": " << choice.reason;
    if (choice.moduli == 0) continue;
    const Reference reference(data.a.view(), data.b.view());
    const Errors ours = reference.errors_of(model.product(choice.moduli).view());
    EXPECT_LE(ours.largest, 2 * reference.native_errors().largest) << kind.name;
    EXPECT_LE(ours.typical, 1.5 * reference.native_errors().typical) << kind.name;
  }
}

TEST(Guard, RepeatedValuesStayAccurateAtDepth) {
  for (const DataKind& kind : hard_data()) {
    if (kind.name.find("times positive") == std::string::npos) continue;
    for (const Index depth : {12000, 32768}) {
      const Operands data = kind.make({4, 12, depth});
      const HostModel model(data.a.view(), data.b.view());
      const Choice choice = emulation::choose(model.survey(), most_moduli);
      ASSERT_GT(choice.moduli, 0);
      const Reference reference(data.a.view(), data.b.view());
      EXPECT_LE(reference.errors_of(model.product(choice.moduli).view()).typical,
                1.5 * reference.native_errors().typical)
          << kind.name;
    }
  }
}

TEST(Guard, ColumnsWhoseSumsOnlyGrowDoNotSpeakForTheOthers) {
  const Operands data =
      drawn("", true, [](auto& random) { return std::abs(uniform(random)); }).make({24, 24, 8000});
  const View others = data.b.view().column_block({20, 24});
  for (Index at = 0; at < 4 * others.rows; ++at) others.row<double>(at / 4)[at % 4] -= 0.5;
  const HostModel model(data.a.view(), data.b.view());
  const HostMatrix c = model.product(emulation::choose(model.survey(), most_moduli).moduli);
  const Reference reference(data.a.view(), others);
  EXPECT_LE(reference.errors_of(c.view().column_block({20, 24})).typical,
            1.5 * reference.native_errors().typical);
}

TEST(Guard, UniformDataTakesAboutFourteenModuliAndThirteenWouldErrMore) {
  const Operands data = hard_data().front().make(small);
  EXPECT_NEAR(choice_for(data.a, data.b).moduli, 14.5, 0.5);
  EXPECT_EQ(choice_for(data.a, data.b, 13).reason, reasons::slower);
  const Reference reference(data.a.view(), data.b.view());
  EXPECT_GT(reference.errors_of(HostModel(data.a.view(), data.b.view()).product(13).view()).typical,
            4 * reference.native_errors().typical);
}

TEST(Guard, ScalingTheOperandsChangesNothing) {
  for (const DataKind& kind : hard_data()) {
    const Operands data = kind.make({8, 8, 200});
    const Choice plain = choice_for(data.a, data.b);
    for (const auto& [left, right] : {std::pair{400, 400}, {-400, -400}, {400, -400}}) {
      const Choice choice = choice_for(scaled(data.a.view(), left), scaled(data.b.view(), right));
      EXPECT_EQ(choice.moduli, plain.moduli) << kind.name;
    }
  }
}

TEST(Guard, TheAssuredOverlapIsNeverMoreThanTheTrueOne) {
  std::vector<DataKind> kinds = hard_data();
  // Large entries of A meet small ones of B, which is the worst case.
  kinds.push_back(drawn(
      "opposed", false, [](auto&) { return 1.0; },
      [](bool is_a, double, double step) { return is_a == (step < 0.5) ? 1.9 : 1; }));
  for (const DataKind& kind : kinds) {
    const Operands data = kind.make({8, 8, 64});
    const HostModel model(data.a.view(), data.b.view());
    const double assured = emulation::assured_overlap(model.survey().a, model.survey().b);
    EXPECT_LE(assured, model.survey().measured_overlap) << kind.name;
    if (kind.name == "opposed") {
      EXPECT_GT(assured, 0.999 * model.survey().measured_overlap);
    }
  }
}

TEST(Guard, OneEntryWithLittleOverlapKeepsItsOwnBound) {
  for (const int exponent : {-4, -10, -16, -22, -40}) {
    const Operands data = hard_data().front().make(small);
    // Row 5 and column 9 are each large only where the other is tiny.
    for (Index p = 0; p < small.k; ++p) {
      (p % 2 == 0 ? data.a.view().row<double>(5)[p] : data.b.view().row<double>(p)[9]) *=
          std::ldexp(1.0, exponent);
    }
    const HostModel model(data.a.view(), data.b.view());
    const Choice choice = emulation::choose(model.survey(), most_moduli);
    EXPECT_EQ(choice.moduli == 0, exponent == -40) << choice.reason;
    if (choice.moduli == 0) continue;
    const Reference reference(data.a.view(), data.b.view());
    EXPECT_LE(reference.errors_of(model.product(choice.moduli).view()).largest,
              2 * reference.native_errors().largest);
  }
}

TEST(Guard, SmallIntegersTakeFewModuliAndComeOutExact) {
  const Operands data =
      drawn("", true, [](auto& random) { return std::rint(9 * uniform(random)); }).make(small);
  const Choice choice = choice_for(data.a, data.b);
  EXPECT_EQ(choice.reason, reasons::exact);
  EXPECT_LE(choice.moduli, 3);
  EXPECT_TRUE(same_bits(HostModel(data.a.view(), data.b.view()).product(choice.moduli).view(),
                        fma_loop(data.a.view(), data.b.view()).view()));
}

TEST(Guard, UnusualEntriesRunNatively) {
  const std::vector<std::pair<double, std::string_view>> cases{
      {NAN, reasons::not_finite}, {-INFINITY, reasons::not_finite}, {1e200, reasons::extreme}};
  for (const auto& [value, reason] : cases) {
    const Operands data = hard_data().front().make(small);
    data.b.view().row<double>(7)[3] = value;
    EXPECT_EQ(choice_for(data.a, data.b).moduli, 0);
    EXPECT_EQ(choice_for(data.a, data.b).reason, reason);
  }
  const Operands data = hard_data().front().make(small);
  EXPECT_EQ(choice_for(scaled(data.a.view(), -600), data.b).reason, reasons::extreme);
  EXPECT_EQ(choice_for(scaled(data.a.view(), 1023), data.b).reason, reasons::extreme);
}

TEST(Guard, MeasuresTheOverlapOnlyWhereThatCouldHelp) {
  for (const DataKind& kind : hard_data()) {
    const Operands data = kind.make(small);
    const HostModel model(data.a.view(), data.b.view());
    emulation::Survey survey = model.survey();
    survey.measured_overlap = 0;
    if (kind.name == "uniform" || kind.name == "log-normal, spread 16" ||
        kind.name == "half zeros") {
      EXPECT_EQ(emulation::worth_measuring(survey, most_moduli), kind.name == "half zeros")
          << kind.name;
    }
  }
}

emulation::Rates rates(const std::string& capability, Index multiprocessors, double fp64_gflops,
                       double bandwidth_gbs) {
  GpuInfo gpu;
  gpu.compute_capability = capability;
  gpu.multiprocessors = multiprocessors;
  gpu.clock_mhz = 1980;
  gpu.peak_fp64_gflops = fp64_gflops;
  gpu.bandwidth_gbs = bandwidth_gbs;
  return emulation::rates_of(gpu, capability == "9.0");
}

TEST(Cost, AnH100EmulatesLargeDeepProductsAndAWorkstationCardSmallOnesToo) {
  const emulation::Rates h100 = rates("9.0", 132, 66900, 3352);
  EXPECT_EQ(emulation::allowance_for(h100, {16384, 16384, 16384}).moduli, most_moduli);
  EXPECT_GE(emulation::allowance_for(h100, {8192, 8192, 8192}).moduli, 15);
  EXPECT_TRUE(emulation::allowance_for(h100, {16384, 16384, 16384}).measuring);
  EXPECT_EQ(emulation::allowance_for(h100, {2048, 2048, 2048}).moduli, 0);
  EXPECT_EQ(emulation::allowance_for(h100, {16384, 16384, 512}).moduli, 0);
  EXPECT_EQ(emulation::allowance_for(rates("8.9", 128, 1010, 1008), {2048, 2048, 2048}).moduli,
            most_moduli);
}

TEST(Layout, FitsWhatIsAvailableOrRefuses) {
  std::mt19937_64 random(6);
  const auto up_to = [&](int bits) {
    return 1 + static_cast<Index>(random() >> (63 - random() % bits));
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const Shape product{up_to(20), up_to(20), up_to(20)};
    const Index available = up_to(37);
    const std::optional<emulation::Layout> layout = emulation::fitting_layout(product, available);
    if (!layout) {
      ASSERT_LT(available, 5 * mib);
      continue;
    }
    ASSERT_LE(layout->bytes, available);
    ASSERT_LE(layout->strip.k, emulation::deepest_product);
    ASSERT_EQ(layout->strip, emulation::padded(layout->strip));
  }
  const auto roomy = emulation::fitting_layout({16384, 16384, 16384}, 8 * gib);
  EXPECT_EQ(roomy.value_or(emulation::Layout{}).strip, (Shape{2048, 16384, 16384}));
}

}  // namespace
}  // namespace rowgemm::test
