#include "model/bits/narrowing.hpp"

#include "support/products.hpp"

namespace rowgemm::test {
namespace {

TEST(Narrowing, RoundsEveryTieAndItsNeighboursAsTheDefinitionSays) {
  // Every sign, exponent and leading mantissa, with low bits on and beside tf32's and fp16's ties.
  std::vector<float> values;
  for (std::uint32_t high = 0; high < 1U << 20; ++high) {
    for (const std::uint32_t low : {0x000U, 0x001U, 0xfffU})
      values.push_back(std::bit_cast<float>(high << 12 | low));
  }
  std::vector<float> found(values.size());
  for (const Precision precision : narrow_precisions) {
    narrow(precision, values.data(), std::ssize(values), found.data());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (canonical_bits(found[i]) == canonical_bits(nearest(precision, values[i]))) continue;
      FAIL() << formatted("{:a} became {:a} in {}", values[i], found[i], name_of(precision));
    }
  }
}

TEST(Narrowing, KeepsEachFormatsRange) {
  EXPECT_EQ(narrowed<Precision::fp16>(65519.0F), 65504.0F);
  EXPECT_EQ(narrowed<Precision::fp16>(-65520.0F), -INFINITY);
  EXPECT_EQ(narrowed<Precision::fp16>(0x1p-25F), 0);
  EXPECT_EQ(narrowed<Precision::fp16>(0x1.8p-24F), 0x1p-23F);
  EXPECT_EQ(narrowed<Precision::tf32>(0x1.006p100F), 0x1.008p100F);
  EXPECT_EQ(narrowed<Precision::tf32>(0x1p-136F), 0x1p-136F);
  EXPECT_EQ(narrowed<Precision::bf16>(0x1.01p0F), 1);
  EXPECT_EQ(narrowed<Precision::fp8>(-464.0F), -448.0F);
  EXPECT_TRUE(std::isnan(narrowed<Precision::fp8>(465.0F)));
  EXPECT_EQ(narrowed<Precision::fp8>(0x1p-10F), 0);
  EXPECT_EQ(narrowed<Precision::fp8>(0x1.8p-9F), 0x1p-8F);
}

}  // namespace
}  // namespace rowgemm::test
