#pragma once

// How far rounding can move a right result. docs/verification.md derives these.

#include <cmath>
#include <limits>

#include "model/bits/narrowing.hpp"

namespace rowgemm {

/// What is known of how each entry of C was summed.
enum class Summation {
  chain,      ///< the FMA chain, bit for bit
  in_order,   ///< in runs of consecutive k, shuffled only within `shuffle_window` terms
  any_order,  ///< nothing, as of a vendor's library
};

constexpr Index shuffle_window = 64;

/// Whether the sums may have been those of a tensor core, which truncates.
constexpr bool may_truncate(Precision precision, Summation summation) {
  return is_narrow(precision) && summation != Summation::chain;
}

/// (1 + u)^count - 1: the most that `count` roundings in T change a term, relative to its size.
template <class T>
double rounding_growth(Index count) {
  return std::expm1(static_cast<double>(count) * std::numeric_limits<T>::epsilon() / 2);
}

/// The most error in a sum of `depth` products, relative to the largest term or partial sum.
///
/// A tensor core aligns c terms to the largest, keeps 23 bits or more below its leading one, adds
/// them and truncates. All terms but the largest, and then the sum, each lose less than 2u. That is
/// at most 4u for each of the c - 1 additions that it stands for.
///
/// In fp8 it keeps only 13 bits, for `fp8_interval` terms in blocks of 16 or more. Each term, and
/// the accumulator and the sum of each block, then lose less than 2⁻¹³ of what that interval's
/// terms add up to in magnitude.
template <class T>
double sum_growth(Index depth, Precision precision, Summation summation) {
  if (!may_truncate(precision, summation)) return rounding_growth<T>(depth + 1);
  const double growth = rounding_growth<T>(4 * (depth + 1));
  if (precision != Precision::fp8) return growth;
  const Index terms = std::min(depth, fp8_interval);
  return growth + (1 + growth) * real(terms + 2 * divide_up(terms, 16)) * 0x1p-13;
}

/// The least magnitude that an operand counts for. A tensor core aligns a product by the sum of its
/// operands' exponents, and does not normalise a subnormal first.
constexpr double least_magnitude(Precision precision) {
  return is_narrow(precision) ? least_normal(precision) : 0;
}

/// Unlike std::max, this takes values and so vectorises. If `one` is NaN, so is the result.
constexpr double larger(double one, double other) {
  return one < other ? other : one;
}

/// Whether a sum of terms whose magnitudes add up to `magnitude` is sure not to overflow in T.
template <class T>
bool is_safe(double magnitude, double growth) {
  return magnitude * (1 + growth) < std::numeric_limits<T>::max() / 8;
}

/// The most that one operation can lose to underflow. Any but the chain's may flush subnormals.
template <class T>
double underflow_step(Summation summation) {
  return summation == Summation::chain ? std::numeric_limits<T>::denorm_min()
                                       : 2.0 * std::numeric_limits<T>::min();
}

}  // namespace rowgemm
