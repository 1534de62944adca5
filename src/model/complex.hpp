#pragma once

// A complex entry is two numbers side by side, its real part first. A complex product is the real
// one of an m×2k A and an expanded 2k×2n B, so only its sources, its sink and its report know of
// it.

#include <string>
#include <string_view>

#include "model/rearrange.hpp"

namespace rowgemm {

/// The numbers that make up one entry.
constexpr Index parts_of(bool complex) {
  return complex ? 2 : 1;
}

/// The real product that computes a product of this shape, and the reverse.
constexpr Shape in_numbers(Shape shape, bool complex) {
  return {shape.m, shape.n * parts_of(complex), shape.k * parts_of(complex)};
}
constexpr Shape in_entries(Shape shape, bool complex) {
  return {shape.m, shape.n / parts_of(complex), shape.k / parts_of(complex)};
}

/// The numbers that hold a box of entries, and the reverse.
constexpr Box in_numbers(const Box& box, bool complex) {
  return {box.rows, {box.columns.begin * parts_of(complex), box.columns.end * parts_of(complex)}};
}
constexpr Box in_entries(const Box& box, bool complex) {
  return {box.rows, {box.columns.begin / parts_of(complex), box.columns.end / parts_of(complex)}};
}

/// Transposes entries, so the two numbers of a complex one stay side by side.
inline void transpose(ConstView from, View to, bool complex) {
  if (!complex) return transpose(from, to);
  const Stretch rows{0, 0, to.rows};
  const Stretch columns{0, 0, from.rows};
  rearrange(from, to, {&rows, 1}, {&columns, 1}, {Spread::side_by_side, true});
}

/// A complex precision is named by this and the precision of its parts.
constexpr std::string_view complex_prefix = "complex-";

constexpr bool names_complex(std::string_view precision) {
  return precision.starts_with(complex_prefix);
}

inline Precision precision_of_parts(std::string_view precision) {
  return parse_precision(precision.substr(names_complex(precision) ? complex_prefix.size() : 0));
}

inline std::string name_of(Precision precision, bool complex) {
  return std::string(complex ? complex_prefix : "").append(name_of(precision));
}

}  // namespace rowgemm
