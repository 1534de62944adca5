#include "accept/products/problem.hpp"

#include <bit>

#include "model/bits/narrowing.hpp"
#include "support/tensor_core.hpp"

namespace rowgemm::accept {
namespace {

HostMatrix operand_of(const Problem& problem, Operand operand) {
  const auto [m, n, k] = problem.shape;
  const Box box = operand == Operand::a ? Box{{0, m}, {0, k}} : Box{{0, k}, {0, n}};
  HostMatrix matrix(box.rows.size(), box.columns.size(), problem.precision);
  problem.read(operand, box, matrix.view());
  return matrix;
}

/// From its leading one to its last.
int bits_in_use(float value) {
  return value == 0 ? 0 : 24 - std::countr_zero(std::bit_cast<std::uint32_t>(value) | 1U << 23);
}

TEST(ExactProblems, LoseNoBitToRoundingOrToAnyTensorCoreInAnyOrder) {
  for (const Precision precision : test::narrow_precisions) {
    for (const Entries entries : exact_entries(precision)) {
      for (const Shape shape : {Shape{30, 30, 3}, Shape{12, 12, 100}, Shape{4, 4, 12288}}) {
        SCOPED_TRACE(test::label(shape, precision));
        const Problem problem{shape, precision, static_cast<std::uint64_t>(shape.k), entries};
        const HostMatrix a = operand_of(problem, Operand::a);
        const HostMatrix b = operand_of(problem, Operand::b);
        EXPECT_TRUE(test::same_bits(test::rounded(a.view()).view(), a.view()));
        EXPECT_TRUE(test::same_bits(test::rounded(b.view()).view(), b.view()));
        // With one sign throughout, the sums are as large as any order can make them.
        for (const View matrix : {a.view(), b.view()}) {
          for (Index i = 0; i < matrix.rows * matrix.columns; ++i)
            matrix.row<float>(0)[i] = std::abs(matrix.row<float>(0)[i]);
        }
        const HostMatrix chain = test::fma_loop(a.view(), b.view());
        EXPECT_TRUE(test::same_bits(
            test::modelled_product(test::arithmetic_of("Ada", precision), a.view(), b.view())
                .view(),
            chain.view()));
        for (const test::TensorCore& core : test::tensor_cores) {
          const HostMatrix c =
              test::tensor_core_product(core, a.view(), b.view(), 1 + core.block % 3);
          EXPECT_TRUE(test::same_bits(c.view(), chain.view())) << core.name;
        }
      }
    }
  }
}

TEST(ExactProblems, MultiplyFullMantissasAndFillTheAccumulator) {
  for (const Precision precision : test::narrow_precisions) {
    for (const Entries entries : exact_entries(precision)) {
      const Problem problem{{64, 64, 1024}, precision, 1, entries};
      const HostMatrix a = operand_of(problem, Operand::a);
      const HostMatrix b = operand_of(problem, Operand::b);
      const HostMatrix c = test::fma_loop(a.view(), b.view());
      int of_products = 0;
      int of_sums = 0;
      for (Index i = 0; i < 64; ++i) {
        for (Index j = 0; j < 64; ++j) {
          of_sums = std::max(of_sums, bits_in_use(c.view().row<float>(i)[j]));
          for (Index p = 0; p < 1024; ++p) {
            of_products = std::max(
                of_products, bits_in_use(a.view().row<float>(i)[p] * b.view().row<float>(p)[j]));
          }
        }
      }
      EXPECT_EQ(of_products, 2 * significand_bits(precision));
      EXPECT_GE(of_sums, precision == Precision::fp8 ? 11 : precision == Precision::bf16 ? 20 : 23);
    }
  }
}

}  // namespace
}  // namespace rowgemm::accept
