#include "emulation/host_model.hpp"

namespace rowgemm::test {
namespace {

using emulation::basis_of;
using emulation::moduli;
using emulation::most_moduli;

/// Of a whole number, from 0 up.
int modulo(double value, int modulus) {
  return (static_cast<int>(std::fmod(value, modulus)) + modulus) % modulus;
}

TEST(Moduli, ArePairwiseCoprimeAndTheirSumsFitAnInteger) {
  for (int i = 0; i < most_moduli; ++i) {
    for (int j = 0; j < i; ++j) EXPECT_EQ(std::gcd(moduli[i], moduli[j]), 1);
    EXPECT_LE(emulation::deepest_product * (moduli[i] / 2) * (moduli[i] / 2), 1 << 30);
  }
}

TEST(Moduli, TheLimitKeepsProductsWithinHalfOfPAndEntriesWithinTheirWords) {
  long double product = 1;
  for (int count = 1; count <= most_moduli; ++count) {
    product *= moduli[count - 1];
    const long double limit = basis_of(count).limit;
    EXPECT_LT(limit * limit, 0.4995L * product);
    EXPECT_GT(limit * limit, 0.498L * product);
    EXPECT_LT(limit, count <= emulation::two_word_moduli ? 0x1p63 : 0x1p80);
    EXPECT_LT(product, count <= emulation::three_limb_moduli ? 0x1p120 : 0x1p160);
  }
}

TEST(Moduli, AnySumIsReduced) {
  std::mt19937_64 random(1);
  for (const int modulus : moduli) {
    std::vector<int> sums{0, 1, -1, modulus, -modulus, 1 << 30, -(1 << 30)};
    while (sums.size() < 20000) sums.push_back(static_cast<int>(uniform(random) * 0x1p30));
    for (const int sum : sums) {
      ASSERT_EQ(emulation::Reducer(modulus)(sum), modulo(sum, modulus))
          << sum << " mod " << modulus;
    }
  }
}

TEST(Residues, AreThoseOfTheIntegerAndAsSmallAsCanBe) {
  std::mt19937_64 random(2);
  for (int count = 1; count <= most_moduli; ++count) {
    const emulation::Basis& basis = basis_of(count);
    std::vector<double> values{0, 1, -1, basis.limit, -basis.limit};
    while (values.size() < 1000) {
      values.push_back(std::ldexp(uniform(random) * basis.limit, -static_cast<int>(random() % 80)));
    }
    for (const double value : values) {
      for (int index = 0; index < count; ++index) {
        const int residue = residue_of(std::trunc(value), basis, index);
        ASSERT_EQ(modulo(residue, moduli[index]), modulo(std::trunc(value), moduli[index]))
            << value;
        ASSERT_LE(std::abs(residue), moduli[index] / 2);
      }
    }
  }
}

TEST(Dither, KeepsIntegersAndRoundsTheRestWithoutBias) {
  constexpr int steps = 1 << 16;
  for (const double value :
       {0.0, -3.0, 0x1p70, 0.5, -0.25, 1e-30, -1e-30, 1000.1, -0x1p50 + 0.75}) {
    double sum = 0;
    double alternating = 0;
    for (int step = 0; step < steps; ++step) {
      const double whole = emulation::dithered(value, step, false);
      ASSERT_TRUE(whole == std::floor(value) || whole == std::ceil(value)) << value;
      sum += whole - value;
      alternating = whole - value - alternating;
    }
    EXPECT_LT(std::max(std::abs(sum), std::abs(alternating)), 2 * std::sqrt(steps)) << value;
  }
}

TEST(Reconstruction, IsExactWhereADoubleHoldsTheIntegerAndElseWithinItsLastPlace) {
  std::mt19937_64 random(3);
  for (int count = 1; count <= most_moduli; ++count) {
    const emulation::Basis& basis = basis_of(count);
    const double most = std::floor(basis.limit * basis.limit);
    std::vector<double> values{0, 1, -1, most, -most};
    while (values.size() < 2000) {
      values.push_back(
          std::trunc(std::ldexp(uniform(random) * most, -static_cast<int>(random() % 155))));
    }
    for (const double high : values) {
      ASSERT_EQ(rebuilt(basis, [&](int index) { return modulo(high, moduli[index]); }), high);
      const double low = std::trunc(high * uniform(random) * 0x1p-52);
      const double found = rebuilt(basis, [&](int index) {
        return modulo(high, moduli[index]) + modulo(low, moduli[index]);
      });
      ASSERT_LE(std::abs(found - high - low), 1.01 * 0x1p-53 * std::abs(found))
          << high << " + " << low;
    }
  }
}

TEST(Scales, BringEveryNormIntoTheUpperHalfOfTheLimit) {
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 5000; ++trial) {
    const double limit = basis_of(1 + trial % most_moduli).limit;
    const double norm = std::exp2(500 * uniform(random));
    const double scale = emulation::scale_for(norm, limit);
    ASSERT_EQ(scale, std::ldexp(1.0, std::ilogb(scale)));
    ASSERT_LE(norm * scale, limit);
    ASSERT_GT(norm * scale, limit / 2);
  }
}

TEST(Reconstruction, ParallelVectorsAtTheLimitDoNotWrapRound) {
  for (int count = 10; count <= most_moduli; ++count) {
    const double entry = std::nextafter(basis_of(count).limit / 16, 0);
    const HostMatrix a = matrix_of(1, 256, [&](Index, Index) { return entry; });
    const HostMatrix b = matrix_of(256, 2, [&](Index, Index j) { return j == 0 ? entry : -entry; });
    const HostMatrix c = HostModel(a.view(), b.view()).product(count);
    EXPECT_NEAR(c.view().row<double>(0)[0] / (256 * entry * entry), 1, 1e-9);
    EXPECT_NEAR(c.view().row<double>(0)[1] / (256 * entry * entry), -1, 1e-9);
  }
}

}  // namespace
}  // namespace rowgemm::test
