#pragma once

// NVIDIA's tensor cores, after the published model (docs/tensor-cores.md): a block of exact
// products and the accumulator are aligned to the largest exponent, truncated, added, and truncated
// to fp32.

#include "emulation/tensor_cores.hpp"
#include "support/products.hpp"

namespace rowgemm::test {

struct TensorCore {
  const char* name;
  Index block;        ///< products added at once
  int fraction_bits;  ///< kept below the largest exponent
};

/// The last is no product's: it is the coarsest unit that the bounds allow for.
constexpr std::array<TensorCore, 4> tensor_cores{
    {{"Volta", 4, 23}, {"Ampere", 8, 24}, {"Hopper", 16, 25}, {"one at a time", 1, 23}}};

inline double truncated(double value, int last_place) {
  return std::ldexp(std::trunc(std::ldexp(value, -last_place)), last_place);
}

/// A·B, with k dealt out in turn to `slices` accumulators that are added at the end.
inline HostMatrix tensor_core_product(const TensorCore& core, ConstView unrounded_a,
                                      ConstView unrounded_b, Index slices = 1) {
  const HostMatrix a = rounded(unrounded_a);
  const HostMatrix b = rounded(unrounded_b);
  const Index k = unrounded_a.columns;
  const int least = unrounded_a.precision == Precision::fp16 ? -14 : -126;
  const auto exponent = [](double value, int floor) {
    return std::clamp(std::ilogb(value), floor, 128);
  };
  HostMatrix c(unrounded_a.rows, unrounded_b.columns, unrounded_a.precision);
  for (Index entry = 0; entry < c.view().rows * c.view().columns; ++entry) {
    const float* row = a.view().row<float>(entry / c.view().columns);
    const auto column = [&](Index p) -> double {
      return b.view().row<float>(p)[entry % c.view().columns];
    };
    std::vector<double> sums(slices);
    for (Index first = 0; first < k; first += core.block) {
      double& sum = sums[first / core.block % slices];
      const Index end = std::min(k, first + core.block);
      int largest = exponent(sum, -126);
      for (Index p = first; p < end; ++p)
        largest = std::max(largest, exponent(row[p], least) + exponent(column(p), least));
      sum = truncated(sum, largest - core.fraction_bits);
      for (Index p = first; p < end; ++p)
        sum += truncated(row[p] * column(p), largest - core.fraction_bits);
      sum = truncated(sum, exponent(sum, -126) - 23);
    }
    for (const double sum : sums) c.view().row<float>(0)[entry] += static_cast<float>(sum);
  }
  return c;
}

inline TensorArithmetic arithmetic_of(std::string_view architecture, Precision precision,
                                      bool widened = false) {
  const auto found =
      std::ranges::find(emulation::architectures(), architecture, &emulation::Architecture::name);
  return found->arithmetic(precision, widened).value();
}

/// A·B by the program's own model.
inline HostMatrix modelled_product(const TensorArithmetic& arithmetic, ConstView a, ConstView b) {
  HostMatrix c(a.rows, b.columns, a.precision);
  emulation::add_product(arithmetic, rounded(a).view(), rounded(b).view(), c.view());
  return c;
}

}  // namespace rowgemm::test
