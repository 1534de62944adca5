#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm {

/// The arithmetic of a product. Host memory and files hold its matrices unrounded, as `stored_as`
/// says.
enum class Precision { fp64, fp32, tf32, bf16, fp16, fp64_emulated, fp8 };

constexpr std::array<Precision, 7> all_precisions{
    Precision::fp64, Precision::fp32, Precision::tf32,         Precision::bf16,
    Precision::fp16, Precision::fp8,  Precision::fp64_emulated};

/// Whether operands are rounded to fewer bits than fp32's, in which their products are added.
constexpr bool is_narrow(Precision precision) {
  return precision == Precision::tf32 || precision == Precision::bf16 ||
         precision == Precision::fp16 || precision == Precision::fp8;
}

/// In fp8, a tensor core's coarse sum is added to the fp32 one after so many terms.
constexpr Index fp8_interval = 128;

/// A sum may be interrupted at multiples of this without changing a bit. Tensor cores add whole
/// blocks of terms, which must start at the same places in k under every plan.
constexpr Index sum_grain(Precision precision) {
  return precision == Precision::fp8 ? fp8_interval : is_narrow(precision) ? 32 : 1;
}

/// fp64 or fp32.
constexpr Precision stored_as(Precision precision) {
  return precision == Precision::fp32 || is_narrow(precision) ? Precision::fp32 : Precision::fp64;
}

std::string_view name_of(Precision precision);
std::vector<std::string> precision_names();
Precision parse_precision(std::string_view name);

/// As stored.
constexpr Index element_bytes(Precision precision) {
  return stored_as(precision) == Precision::fp64 ? 8 : 4;
}

/// Calls `function(T{})`, where T is the C++ type that stores `precision`.
template <class Function>
decltype(auto) with_element(Precision precision, Function&& function) {
  if (stored_as(precision) == Precision::fp64) return function(double{});
  return function(float{});
}

}  // namespace rowgemm
