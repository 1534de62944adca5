#include "cuda/trials.hpp"
#include "support/tensor_core.hpp"

namespace rowgemm::test {
namespace {

/// Tries a multiply that adds `depth` steps of k at a time to an entry through `add`.
bool passes(Index depth, const std::function<double(const double*, const double*, double)>& add) {
  return gives_fma_chain([&](ConstView a, ConstView b, View c) {
    const HostMatrix columns(b.columns, b.rows, b.precision);
    transpose(b, columns.view());
    for (Index entry = 0; entry < c.rows * c.columns; ++entry) {
      const Index i = entry / c.columns;
      const Index j = entry % c.columns;
      for (Index p = 0; p < a.columns; p += depth) {
        c.row<double>(i)[j] =
            add(a.row<double>(i) + p, columns.view().row<double>(j) + p, c.row<double>(i)[j]);
      }
    }
  });
}

TEST(ChainTrial, PassesTheChainAndNothingThatOnlyComesClose) {
  EXPECT_TRUE(passes(1, [](auto a, auto b, double c) { return std::fma(*a, *b, c); }));
  EXPECT_FALSE(passes(1, [](auto a, auto b, double c) { return *a * *b + c; }));
  EXPECT_FALSE(passes(
      2, [](auto a, auto b, double c) { return std::fma(a[0], b[0], std::fma(a[1], b[1], c)); }));
  EXPECT_FALSE(passes(1, [](auto a, auto b, double c) {
    const double sum = std::fma(*a, *b, c);
    return std::fpclassify(sum) == FP_SUBNORMAL ? 0 : sum;
  }));
}

/// Tries a GPU of this compute capability whose tensor cores add in the given way.
TensorTrial trial_of(std::string_view capability, Precision precision, const TensorArithmetic& real,
                     bool widened = false) {
  return try_tensor_cores(
      capability, precision,
      [&](ConstView a, ConstView b, View c) { copy(modelled_product(real, a, b).view(), c); },
      widened);
}

TEST(TensorTrial, GivesAnUnknownGpuTheModelThatItFollowsOrNone) {
  for (const Precision precision : narrow_precisions) {
    for (const char* name : {"Ada", "Hopper"}) {
      TensorArithmetic real = arithmetic_of(name, precision);
      EXPECT_EQ(trial_of("12.0", precision, real).arithmetic, real) << name << name_of(precision);
      real.term_bits -= 3;
      const TensorTrial strange = trial_of("12.0", precision, real);
      EXPECT_TRUE(!strange.arithmetic && strange.failure.empty()) << name << name_of(precision);
    }
  }
}

TEST(TensorTrial, CallsAKnownGpuWrongEvenIfItFollowsAnotherModel) {
  for (const Precision precision : narrow_precisions) {
    const TensorArithmetic hopper = arithmetic_of("Hopper", precision);
    EXPECT_EQ(trial_of("9.0", precision, hopper).failure, "");
    const TensorTrial trial = trial_of("9.0", precision, arithmetic_of("Ada", precision));
    EXPECT_EQ(trial.arithmetic, hopper);
    EXPECT_NE(trial.failure.find("do not add as Hopper's do"), std::string::npos);
  }
}

TEST(TensorTrial, HoldsWidenedFp8ToTheArithmeticOfFp16) {
  constexpr Precision fp8 = Precision::fp8;
  const TensorArithmetic widened = arithmetic_of("Blackwell", fp8, true);
  for (const char* capability : {"9.0", "10.0", "12.0"}) {
    const TensorTrial trial = trial_of(capability, fp8, widened, true);
    EXPECT_TRUE(trial.arithmetic == widened && trial.failure.empty()) << capability;
  }
  TensorArithmetic finer = widened;
  ++finer.term_bits;
  Index telling = 0;
  const auto add_finely = [&](ConstView a, ConstView b, View c) {
    copy(modelled_product(finer, a, b).view(), c);
    const HostMatrix usual = modelled_product(widened, a, b);
    for (Index entry = 0; entry < c.rows * c.columns; ++entry) {
      telling += std::islessgreater(c.row<float>(0)[entry], usual.view().row<float>(0)[entry]);
    }
  };
  EXPECT_FALSE(try_tensor_cores("12.0", fp8, add_finely, true).arithmetic);
  EXPECT_GT(telling, 100);
  EXPECT_NE(trial_of("10.0", fp8, arithmetic_of("Hopper", fp8), true).failure, "");
}

TEST(TensorTrial, ConvictsByUnderflowOnlyWhereThatWasMeasured) {
  for (const auto& [name, capability] : {std::pair("Hopper", "9.0"), std::pair("Ampere", "8.0")}) {
    TensorArithmetic real = arithmetic_of(name, Precision::bf16);
    --real.least_exponent;
    const TensorTrial trial = trial_of(capability, Precision::bf16, real);
    const bool measured = std::string_view(name) == "Hopper";
    EXPECT_EQ(trial.arithmetic.has_value(), measured);
    EXPECT_EQ(trial.failure.empty(), !measured);
  }
}

}  // namespace
}  // namespace rowgemm::test
