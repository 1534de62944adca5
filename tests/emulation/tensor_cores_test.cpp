#include "emulation/tensor_cores.hpp"

#include "support/tensor_core.hpp"

namespace rowgemm::test {
namespace {

/// What Hopper gives for c + a·b.
float dot(Precision precision, float c, const std::vector<float>& a, const std::vector<float>& b) {
  emulation::add_terms(arithmetic_of("Hopper", precision), a.data(), b.data(), 1, std::ssize(a), 1,
                       &c);
  return c;
}

TEST(TensorCores, EqualThePlainStatementOfTheModelOnEveryWidthAndDepth) {
  for (const Shape shape : {Shape{3, 1, 1}, Shape{2, 67, 301}, Shape{5, 130, 47}}) {
    for (const Precision precision : {Precision::bf16, Precision::fp16}) {
      const HostMatrix a = generated(shape.m, shape.k, precision, Operand::a);
      const HostMatrix b = generated(shape.k, shape.n, precision, Operand::b);
      for (const TensorCore& core : std::span(tensor_cores).first(3)) {
        EXPECT_TRUE(same_bits(
            modelled_product(arithmetic_of(core.name, precision), a.view(), b.view()).view(),
            tensor_core_product(core, a.view(), b.view()).view()))
            << core.name << ' ' << label(shape, precision);
      }
    }
  }
}

TEST(TensorCores, GiveTheSameBitsWhenASumIsInterruptedOnItsGrainAndOnlyThen) {
  for (const Precision precision : narrow_precisions) {
    const HostMatrix a = rounded(generated(4, 333, precision, Operand::a).view());
    const HostMatrix b = rounded(generated(333, 70, precision, Operand::b).view());
    const TensorArithmetic arithmetic = arithmetic_of("Hopper", precision);
    const HostMatrix whole = modelled_product(arithmetic, a.view(), b.view());
    for (const Index cut : {sum_grain(precision), sum_grain(precision) + 3}) {
      const HostMatrix c(4, 70, precision);
      for (const Range depth : pieces_of(333, cut))
        emulation::add_product(arithmetic, a.view().column_block(depth), b.view().row_block(depth),
                               c.view());
      EXPECT_EQ(static_cast<bool>(same_bits(c.view(), whole.view())), cut == sum_grain(precision));
    }
  }
}

TEST(TensorCores, OverflowOnlyInABlocksSumAndKeepInfinityAndNan) {
  constexpr Precision bf16 = Precision::bf16;
  constexpr float largest = std::numeric_limits<float>::max();
  EXPECT_EQ(dot(bf16, 0, {0x1p100F, 0x1p100F}, {0x1p100F, -0x1p100F}), 0);
  EXPECT_EQ(dot(bf16, largest, {0x1p103F}, {1}), largest);
  EXPECT_EQ(dot(bf16, -largest, {0x1p104F}, {-1}), -INFINITY);
  EXPECT_EQ(dot(bf16, 1, {INFINITY}, {0x1p-133F}), INFINITY);
  EXPECT_TRUE(std::isnan(dot(bf16, 1, {INFINITY}, {0})));
  EXPECT_TRUE(std::isnan(dot(bf16, INFINITY, {INFINITY}, {-1})));
  EXPECT_TRUE(std::isnan(dot(bf16, 1, {0}, {NAN})));
}

TEST(TensorCores, UnderflowByCuttingAndKeepNoBitBelowTheirLeast) {
  constexpr Precision bf16 = Precision::bf16;
  EXPECT_EQ(dot(bf16, 0, {0x1.fep-75F}, {0x1p-74F}), 0x1p-149F);
  EXPECT_EQ(dot(bf16, 0, {0x1p-70F, 0x1p-79F}, {0x1p-70F, -0x1p-79F}), 0x1p-140F - 0x1p-149F);
  EXPECT_EQ(dot(bf16, 0, {0x1p-70F, 0x1p-80F}, {0x1p-70F, -0x1p-79F}), 0x1p-140F);
  // A zero product does not set the alignment, however large its other factor is.
  EXPECT_EQ(dot(bf16, 0, {0, 0x1p-50F}, {0x1p127F, 1}), 0x1p-50F);
}

TEST(TensorCores, LoseSmallFp8TermsWithinAnIntervalButNotAcrossIntervals) {
  std::vector<float> terms(fp8_interval + 1, 0x1p-3F);
  terms.front() = 256;
  EXPECT_EQ(dot(Precision::fp8, 0, terms, terms), 0x1p16F + 0x1p-6F);
}

}  // namespace
}  // namespace rowgemm::test
