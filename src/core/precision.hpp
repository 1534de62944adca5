#pragma once

#include <string_view>

#include "core/shape.hpp"

namespace rowgemm {

enum class Precision { fp64, fp32 };

std::string_view name_of(Precision precision);
Precision parse_precision(std::string_view name);

constexpr Index element_bytes(Precision precision) {
  return precision == Precision::fp64 ? 8 : 4;
}

/// Calls `function(T{})`, where T is the C++ type that stores `precision`.
template <class Function>
decltype(auto) with_element(Precision precision, Function&& function) {
  if (precision == Precision::fp64) return function(double{});
  return function(float{});
}

}  // namespace rowgemm
