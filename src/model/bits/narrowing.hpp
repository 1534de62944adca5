#pragma once

// How operands are rounded in the narrow precisions: to nearest, ties to even, with subnormals
// kept. What is too large becomes infinity, or NaN in fp8 (e4m3), which has no infinity. It is all
// integer arithmetic, so no floating-point mode changes it.

#include <array>
#include <bit>
#include <cstdint>

#include "model/view.hpp"

namespace rowgemm {

/// Of an operand, with the hidden one.
constexpr int significand_bits(Precision precision) {
  if (precision == Precision::fp8) return 4;
  if (precision == Precision::bf16) return 8;
  if (is_narrow(precision)) return 11;
  return precision == Precision::fp32 ? 24 : 53;
}

/// Of a narrow precision. Smaller operands keep fewer bits.
constexpr float least_normal(Precision precision) {
  if (precision == Precision::fp8) return 0x1p-6F;
  return precision == Precision::fp16 ? 0x1p-14F : 0x1p-126F;
}

/// The nearest value of `precision`, which a float holds exactly.
template <Precision precision>
requires(is_narrow(precision)) constexpr float narrowed(float value) {
  constexpr std::uint32_t infinity = 0x7f800000;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffff;
  constexpr std::uint32_t fraction_bits = significand_bits(precision) - 1;
  constexpr auto normal = std::bit_cast<std::uint32_t>(least_normal(precision)) >> 23;
  constexpr bool short_range = normal > 1;
  std::uint32_t dropped = 23 - fraction_bits;
  // Each binade below the least normal number has one bit fewer.
  if constexpr (short_range) {
    dropped += normal - std::clamp(magnitude >> 23, normal - fraction_bits, std::uint32_t{normal});
  }
  const std::uint32_t below_half = 0x7fffffffU >> (32 - dropped);
  // The hidden one is the last bit kept in the lowest binade.
  const std::uint32_t odd = (short_range ? magnitude | 0x800000 : magnitude) >> dropped & 1;
  std::uint32_t nearest = (magnitude + below_half + odd) >> dropped << dropped;
  if constexpr (short_range) {
    constexpr bool fp8 = precision == Precision::fp8;
    constexpr std::uint32_t least = (normal - fraction_bits) << 23;
    constexpr auto largest = std::bit_cast<std::uint32_t>(fp8 ? 448.0F : 65504.0F);
    nearest = magnitude <= least - 0x800000 ? 0 : std::max(nearest, std::uint32_t{least});
    nearest = nearest > largest ? infinity | (fp8 ? 0x400000 : 0) : nearest;
  }
  // A NaN becomes quiet, or a tensor core that drops its low bits could take it for infinity.
  return std::bit_cast<float>(magnitude > infinity ? bits | 0x400000
                                                   : (bits ^ magnitude) | nearest);
}

/// Copies entries, rounded if `precision` is narrow. `to` may be `from`.
void narrow(Precision precision, const float* from, Index count, float* to);

/// Likewise between host views of one shape, stored as fp32, on all of the rank's threads.
void narrow(ConstView from, View to);

/// Calls `use(piece, entries)` on pieces that cover `count` entries in order, each as `precision`
/// rounds it. T stores the precision.
template <class T, class Use>
void in_rounded_pieces(Precision precision, const T* entries, Index count, Use&& use) {
  if constexpr (std::is_same_v<T, float>) {
    if (is_narrow(precision)) {
      std::array<float, 1024> rounded;
      for (Index first = 0; first < count; first += std::ssize(rounded)) {
        const Range piece{first, std::min<Index>(count, first + std::ssize(rounded))};
        narrow(precision, entries + first, piece.size(), rounded.data());
        use(piece, rounded.data());
      }
      return;
    }
  }
  use(Range{0, count}, entries);
}

}  // namespace rowgemm
