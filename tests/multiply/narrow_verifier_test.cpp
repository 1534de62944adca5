#include "multiply/trial.hpp"
#include "support/tensor_core.hpp"

namespace rowgemm::test {
namespace {

/// The trials need no other rank, so they are dealt out.
bool is_mine(int trial) {
  const comm::Communicator world(MPI_COMM_WORLD);
  return trial % world.size() == world.rank();
}

void expect_accepted(ConstView a, ConstView b) {
  for (const TensorCore& core : tensor_cores) {
    for (const Index slices : {1, 2}) {
      const VerifierTally tally = verify(a, b, tensor_core_product(core, a, b, slices).view(),
                                         slices == 1 ? Summation::in_order : Summation::any_order);
      for (const Finding& finding : tally.findings()) {
        ADD_FAILURE() << core.name << ' ' << label({a.rows, b.columns, a.columns}, a.precision)
                      << ": " << finding.message;
      }
    }
  }
}

TEST(NarrowVerifier, RaisesNoAlarmOnATensorCoreAtAnyScale) {
  for (int trial = 0; trial < 900; ++trial) {
    if (!is_mine(trial)) continue;
    std::mt19937_64 random(trial);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const Precision precision = narrow_precisions[below(3)];
    const Index k = 1 + below(below(2) == 0 ? 6 : 400);
    const HostMatrix a = generated(1 + below(3), k, precision, Operand::a);
    const HostMatrix b = generated(k, 1 + below(3), precision, Operand::b);
    const int range = precision == Precision::fp16 ? 22 : 140;
    const bool one_sign = below(3) == 0;
    for (const View matrix : {a.view(), b.view()}) {
      const int scale = below(2 * range) - range;
      const int spread = below(2) == 0 ? 24 : 1;
      for (Index i = 0; i < matrix.rows * matrix.columns; ++i) {
        float& entry = matrix.row<float>(0)[i];
        entry = std::ldexp(one_sign ? std::abs(entry) : entry, scale - below(spread));
      }
    }
    expect_accepted(a.view(), b.view());
  }
}

/// A row and a column whose entries are `first` and then always `rest`.
std::array<HostMatrix, 2> dot(Precision precision, Index k, std::array<float, 2> first,
                              std::array<float, 2> rest) {
  std::array<HostMatrix, 2> operands{HostMatrix(1, k, precision), HostMatrix(k, 1, precision)};
  for (std::size_t i = 0; i < 2; ++i) {
    fill(operands[i].view(), rest[i]);
    *operands[i].view().row<float>(0) = first[i];
  }
  return operands;
}

TEST(NarrowVerifier, AllowsForEveryTermBeingTruncatedAwayAndLittleMore) {
  const auto [a, b] = dot(Precision::bf16, 2000, {1, 1}, {0x1.fep-12F, 0x1p-12F});
  const HostMatrix c = tensor_core_product(tensor_cores[0], a.view(), b.view());
  ASSERT_EQ(*c.view().row<float>(0), 1);
  expect_accepted(a.view(), b.view());
  fill(c.view(), 1 - 2 * 2000 * 0x1p-23);
  EXPECT_EQ(verify(a.view(), b.view(), c.view(), Summation::in_order).wrong_samples, 1);
}

TEST(NarrowVerifier, AllowsForASubnormalSettingTheAlignment) {
  // The first product is 2^-9, but is aligned as 2^1, and so the others are lost whole.
  const auto [a, b] = dot(Precision::fp16, 4, {0x1p-24F, 0x1p15F}, {0x1p-12F, 0x1.ffcp-11F});
  ASSERT_EQ(*tensor_core_product(tensor_cores[0], a.view(), b.view()).view().row<float>(0), 0x1p-9);
  expect_accepted(a.view(), b.view());
}

TEST(NarrowVerifier, SeesAZeroedTileAtLargeK) {
  for (int trial = 0; trial < 3; ++trial) {
    if (!is_mine(trial)) continue;
    for (const auto& [k, summation] :
         {std::pair(16384, Summation::any_order), std::pair(65536, Summation::in_order)}) {
      const HostMatrix a = generated(128, k, narrow_precisions[trial], Operand::a);
      const HostMatrix b = generated(k, 128, narrow_precisions[trial], Operand::b);
      const HostMatrix zeros(128, 128, narrow_precisions[trial]);
      for (std::uint64_t seed = 0; seed < 5; ++seed)
        EXPECT_GE(verify(a.view(), b.view(), zeros.view(), summation, seed).wrong_samples, 1);
    }
  }
}

TEST(NarrowVerifier, AllowsForFp8sCoarseSums) {
  for (const Index k : {5, 127, 1000}) {
    // A large first term makes the tensor core lose all the others of its interval.
    const auto [a, b] = dot(Precision::fp8, k, {64, 64}, {0.625F, 0.75F});
    for (const char* name : {"Ada", "Hopper"}) {
      const HostMatrix c =
          modelled_product(arithmetic_of(name, Precision::fp8), a.view(), b.view());
      EXPECT_TRUE(verify(a.view(), b.view(), c.view(), Summation::any_order).findings().empty());
      fill(c.view(), *c.view().row<float>(0) * 0.96);
      EXPECT_EQ(verify(a.view(), b.view(), c.view(), Summation::any_order).findings().size(), 2);
    }
  }
}

TEST(NarrowVerifier, WithAModelProvesTheLowestBit) {
  for (const Precision precision : narrow_precisions) {
    const TensorArithmetic hopper = arithmetic_of("Hopper", precision);
    const HostMatrix a = generated(3, 9001, precision, Operand::a);
    const HostMatrix b = generated(9001, 130, precision, Operand::b);
    const HostMatrix c = modelled_product(hopper, a.view(), b.view());
    const auto tally = [&] {
      return verify(a.view(), b.view(), c.view(), Summation::in_order, 0, hopper);
    };
    EXPECT_TRUE(tally().findings().empty());
    for (Index i = 0; i < 390; ++i) c.view().row<std::uint32_t>(0)[i] ^= 1;
    EXPECT_EQ(tally().wrong_samples, 3);
  }
}

TEST(NarrowVerifier, SeesOperandsThatWereNotRounded) {
  for (const Precision precision : narrow_precisions) {
    const HostMatrix a = generated(64, 16, precision, Operand::a);
    const HostMatrix b = generated(16, 256, precision, Operand::b);
    View wide_a = a.view();
    View wide_b = b.view();
    wide_a.precision = wide_b.precision = Precision::fp32;

    const HostMatrix product = fma_loop(wide_a, wide_b);
    View c = product.view();
    c.precision = precision;
    EXPECT_GE(verify(a.view(), b.view(), c, Summation::any_order).wrong_samples, 1);
  }
}

}  // namespace
}  // namespace rowgemm::test
