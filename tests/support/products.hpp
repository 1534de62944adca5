#pragma once

// The oracle, and the operands and shapes that every kernel is tried on.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "model/bits/checksum.hpp"
#include "model/bits/generator.hpp"
#include "model/text.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm::test {

constexpr std::array<Precision, 2> precisions{Precision::fp64, Precision::fp32};
constexpr std::array<Precision, 4> narrow_precisions{Precision::tf32, Precision::bf16,
                                                     Precision::fp16, Precision::fp8};

inline HostMatrix generated(Index rows, Index columns, Precision precision, Operand operand) {
  HostMatrix matrix(rows, columns, precision);
  Generator(7, operand).read({{0, rows}, {0, columns}}, matrix.view());
  return matrix;
}

inline HostMatrix poisoned(Index rows, Index columns, Precision precision) {
  HostMatrix matrix(rows, columns, precision);
  fill(matrix.view(), std::numeric_limits<double>::quiet_NaN());
  return matrix;
}

/// The definition of rounding to a narrow precision.
inline float nearest(Precision precision, float value) {
  if (precision == Precision::fp8) {
    if (!(std::abs(value) <= 464)) return NAN;
    const int place = std::max(std::ilogb(value), -6) - 3;
    return std::ldexp(std::nearbyint(std::ldexp(value, -place)), place);
  }
  if (!std::isfinite(value)) return value;
  const bool half = precision == Precision::fp16;
  const int last_place =
      std::max(std::ilogb(value), half ? -14 : -126) - (precision == Precision::bf16 ? 7 : 10);
  const double near =
      std::ldexp(std::nearbyint(std::ldexp(double{value}, -last_place)), last_place);
  return std::abs(near) >= (half ? 0x1p16 : 0x1p128) ? value * INFINITY : static_cast<float>(near);
}

/// An operand as its precision rounds it.
inline HostMatrix rounded(ConstView matrix) {
  HostMatrix near(matrix.rows, matrix.columns, matrix.precision);
  copy(matrix, near.view());
  for (Index i = 0; is_narrow(matrix.precision) && i < matrix.rows * matrix.columns; ++i) {
    float& entry = near.view().row<float>(0)[i];
    entry = nearest(matrix.precision, entry);
  }
  return near;
}

/// The definition of the product.
inline HostMatrix fma_loop(ConstView unrounded_a, ConstView unrounded_b) {
  const std::array<HostMatrix, 2> operands{rounded(unrounded_a), rounded(unrounded_b)};
  const ConstView a = operands[0].view();
  const ConstView b = operands[1].view();
  HostMatrix c(a.rows, b.columns, a.precision);
  with_element(a.precision, [&]<class T>(T) {
    for (Index i = 0; i < a.rows; ++i) {
      T* row = c.view().row<T>(i);
      for (Index p = 0; p < a.columns; ++p) {
        for (Index j = 0; j < b.columns; ++j)
          row[j] = std::fma(a.row<T>(i)[p], b.row<T>(p)[j], row[j]);
      }
    }
  });
  return c;
}

/// Gives rows of A and columns of B scales at which products underflow and overflow, and adds an
/// infinity and a NaN.
inline void make_extreme(View a, View b) {
  with_element(a.precision, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 4> scales{1, std::sqrt(Limits::min()) / 16, std::sqrt(Limits::max()),
                                  Limits::min() / 8};
    for (Index p = 0; p < a.columns; ++p) {
      for (Index i = 0; i < a.rows; ++i) a.row<T>(i)[p] *= scales[i % 4];
      for (Index j = 0; j < b.columns; ++j) b.row<T>(p)[j] *= scales[j % 4];
    }
    a.row<T>(a.rows - 1)[0] = Limits::infinity();
    b.row<T>(b.rows - 1)[b.columns / 2] = Limits::quiet_NaN();
  });
}

inline ::testing::AssertionResult same_bits(ConstView found, ConstView expected) {
  return with_element(found.precision, [&]<class T>(T) {
    for (Index i = 0; i < expected.rows; ++i) {
      for (Index j = 0; j < expected.columns; ++j) {
        const T one = found.row<T>(i)[j];
        const T other = expected.row<T>(i)[j];
        if (one == other || (std::isnan(one) && std::isnan(other))) continue;
        return ::testing::AssertionFailure()
               << formatted("C[{}, {}] is {}, not {}", i, j, one, other);
      }
    }
    return ::testing::AssertionSuccess();
  });
}

/// Sides on and beside every tile, stage and layer boundary, then seeded random ones.
inline std::vector<Shape> shape_table(int random_shapes) {
  std::vector<Shape> shapes{{1, 1, 1},      {1, 300, 1},   {300, 1, 1},    {1, 1, 1100},
                            {2, 3, 5},      {4, 257, 33},  {6, 32, 8},     {7, 33, 9},
                            {5, 63, 385},   {13, 65, 513}, {127, 129, 15}, {128, 128, 16},
                            {129, 255, 17}, {257, 31, 97}, {3, 1030, 770}, {50, 300, 600}};
  std::mt19937_64 random(2);
  const auto side = [&] {
    return static_cast<Index>(1 + random() % (random() % 2 == 0 ? 40 : 280));
  };
  for (int i = 0; i < random_shapes; ++i) shapes.push_back({side(), side(), side()});
  return shapes;
}

inline std::string label(Shape shape, Precision precision) {
  return formatted("{}×{}×{} in {}", shape.m, shape.n, shape.k, name_of(precision));
}

}  // namespace rowgemm::test
