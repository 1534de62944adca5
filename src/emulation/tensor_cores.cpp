#include "emulation/tensor_cores.hpp"

#include <cmath>

#include "model/bits/float_environment.hpp"
#include "model/bits/narrowing.hpp"
#include "model/bits/vectorised.hpp"

// Everything here is exact in double: a product has at most 22 bits, a block's sum has at most 33,
// and no exponent leaves double's range. Infinities and NaN need no care, since they follow IEEE
// 754.

namespace rowgemm::emulation {
namespace {

constexpr std::array<Architecture, 5> table{{
    // name, compute capabilities, term bits, least exponent, blocks in tf32, bf16 and fp16, fp8
    {"Volta", {"7.0"}, 23, -126, 0, 4, 0},
    {"Ampere", {"8.0", "8.6"}, 24, -132, 4, 8, 0},
    {"Ada", {"8.9"}, 24, -132, 4, 8, 16},
    {"Hopper", {"9.0"}, 25, -133, 8, 16, 32, true},
    {"Blackwell", {"10.0"}, 25, -133, 8, 16, 0},
}};

constexpr int fp8_bits = 13;
constexpr Index strip = 64;  ///< sums that are worked on together

constexpr double power_of(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent) << 52);
}

constexpr double greater(double one, double other) {
  return one < other ? other : one;
}

/// The power of two by which a value is aligned. Zero takes no part in the alignment.
inline double leading_bit(double value, double least) {
  const auto power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ffULL << 52);
  return value == 0 ? 0 : greater(power, least);
}

/// Of a power of two. An infinite one counts as large, so that it leaves an infinite term infinite.
inline double reciprocal(double power) {
  const double finite = power < 0x1p300 ? power : 0x1p300;
  return std::bit_cast<double>((2046ULL << 52) - std::bit_cast<std::uint64_t>(finite));
}

template <class T>
ROWGEMM_VECTORISED void add_blocks(const TensorArithmetic& arithmetic, const T* a, const T* b,
                                   Index b_stride, Range depth, Index width, double* sums) {
  const double least_operand = power_of(arithmetic.least_operand_exponent);
  const double least = power_of(arithmetic.least_exponent);
  const double term_unit = power_of(-arithmetic.term_bits);
  const double sum_unit = power_of(-arithmetic.sum_bits);
  alignas(64) std::array<double, strip> scales;
  for (Index first = depth.begin; first < depth.end; first += arithmetic.block) {
    const Index end = std::min(depth.end, first + arithmetic.block);
    // Find the largest exponent. That of a product is the sum of its factors'.
#pragma omp simd
    for (Index j = 0; j < width; ++j) scales[j] = greater(least, leading_bit(sums[j], 0x1p-126));
    for (Index p = first; p < end; ++p) {
      const double left = leading_bit(a[p], least_operand);
      const T* right = b + p * b_stride;
#pragma omp simd
      for (Index j = 0; j < width; ++j) {
        scales[j] = greater(scales[j], left * leading_bit(right[j], least_operand));
      }
    }
    // Count each term in units of the last bit that is kept, cut it toward zero, and add.
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      scales[j] = reciprocal(scales[j] * term_unit);
      sums[j] = std::trunc(sums[j] * scales[j]);
    }
    for (Index p = first; p < end; ++p) {
      const double left = a[p];
      const T* right = b + p * b_stride;
#pragma omp simd
      for (Index j = 0; j < width; ++j) sums[j] += std::trunc(left * right[j] * scales[j]);
    }
    // Cut the sum toward zero too. Beyond fp32's range it becomes infinite.
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      const double sum = sums[j] * reciprocal(scales[j]);
      const double unit = greater(leading_bit(sum, 0), 0x1p-126) * sum_unit;
      sums[j] = static_cast<float>(std::trunc(sum * reciprocal(unit)) * unit);
    }
  }
}

}  // namespace

std::span<const Architecture> architectures() {
  return table;
}

std::optional<TensorArithmetic> Architecture::arithmetic(Precision precision, bool widened) const {
  const Index interval = precision == Precision::fp8 ? fp8_interval : 0;
  if (widened) precision = Precision::fp16;
  const bool fp8 = precision == Precision::fp8;
  const int block = fp8 ? fp8_block : precision == Precision::tf32 ? tf32_block : half_block;
  if (!is_narrow(precision) || block == 0) return {};
  return TensorArithmetic{block,
                          fp8 ? fp8_bits : term_bits,
                          fp8 ? fp8_bits : 23,
                          std::ilogb(least_normal(precision)),
                          least_exponent,
                          interval};
}

template <class T>
void add_terms(const TensorArithmetic& arithmetic, const T* a, const T* b, Index b_stride,
               Index depth, Index width, T* sums) {
  // Without an interval, k is taken in stretches that keep a strip of B in the cache.
  const bool afresh = arithmetic.interval > 0;
  const Index stretch = afresh ? arithmetic.interval : Index{4} * arithmetic.block;
  for (Index first = 0; first < depth; first += stretch) {
    for (Index left = 0; left < width; left += strip) {
      const Index count = std::min(strip, width - left);
      alignas(64) std::array<double, strip> own{};
      if (!afresh) std::copy_n(sums + left, count, own.begin());
      add_blocks(arithmetic, a, b + left, b_stride, {first, std::min(depth, first + stretch)},
                 count, own.data());
      for (Index j = 0; j < count; ++j) {
        const auto sum = static_cast<float>(own[j]);
        sums[left + j] = afresh ? static_cast<float>(sums[left + j]) + sum : sum;
      }
    }
  }
}

template void add_terms(const TensorArithmetic&, const float*, const float*, Index, Index, Index,
                        float*);
template void add_terms(const TensorArithmetic&, const double*, const double*, Index, Index, Index,
                        double*);

void add_product(const TensorArithmetic& arithmetic, ConstView a, ConstView b, View c) {
#pragma omp parallel if (real(c.rows) * real(b.rows * b.columns) > 16 * real(parallel_entries))
  {
    const DefaultFloatEnvironment environment;
    // A thread takes all of its rows through one layer of B, while that is in its cache.
    for (const Range layer : pieces_of(a.columns, fp8_interval)) {
#pragma omp for schedule(static) nowait
      for (Index i = 0; i < c.rows; ++i) {
        add_terms(arithmetic, a.row<float>(i) + layer.begin, b.row<float>(layer.begin), b.stride,
                  layer.size(), c.columns, c.row<float>(i));
      }
    }
  }
}

}  // namespace rowgemm::emulation
