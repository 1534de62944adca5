#pragma once

// How operands are rounded in tf32, bf16 and fp16: to nearest, ties to even, with subnormals kept
// and overflow to infinity. It is all integer arithmetic, so no floating-point mode changes it.

#include <bit>
#include <cstdint>

#include "core/view.hpp"

namespace rowgemm {

/// Of an operand, with the hidden one.
constexpr int significand_bits(Precision precision) {
  if (precision == Precision::bf16) return 8;
  if (is_narrow(precision)) return 11;
  return precision == Precision::fp32 ? 24 : 53;
}

/// The nearest value of `precision`, which a float holds exactly.
template <Precision precision>
requires(is_narrow(precision)) constexpr float narrowed(float value) {
  constexpr std::uint32_t infinity = 0x7f800000;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffff;
  std::uint32_t dropped = 24 - significand_bits(precision);
  // fp16 has one bit fewer for each binade from 2^-14, whose biased exponent is 113, down to 2^-24.
  if constexpr (precision == Precision::fp16) {
    dropped += 113 - std::clamp<std::uint32_t>(magnitude >> 23, 103, 113);
  }
  const std::uint32_t below_half = 0x7fffffffU >> (32 - dropped);
  std::uint32_t nearest = (magnitude + below_half + (magnitude >> dropped & 1)) >> dropped
                                                                                       << dropped;
  if constexpr (precision == Precision::fp16) {
    constexpr auto least = std::bit_cast<std::uint32_t>(0x1p-24F);
    nearest = magnitude <= std::bit_cast<std::uint32_t>(0x1p-25F) ? 0 : std::max(nearest, least);
    nearest = nearest > std::bit_cast<std::uint32_t>(65504.0F) ? infinity : nearest;
  }
  return std::bit_cast<float>(magnitude > infinity ? bits : (bits ^ magnitude) | nearest);
}

/// Copies entries, rounded if `precision` is narrow. `to` may be `from`.
void narrow(Precision precision, const float* from, Index count, float* to);

/// Likewise between host views of one shape, stored as fp32, on all of the rank's threads.
void narrow(ConstView from, View to);

}  // namespace rowgemm
