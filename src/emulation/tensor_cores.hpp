#pragma once

// NVIDIA's tensor cores, bit for bit. docs/tensor-cores.md describes the model and its sources.

#include <optional>
#include <span>
#include <string_view>

#include "model/work.hpp"

namespace rowgemm::emulation {

/// The tensor cores of one family of GPUs. A block of 0 means that the model does not cover that
/// precision there.
struct Architecture {
  std::string_view name;
  std::array<std::string_view, 2>
      compute_capabilities;  ///< of the GPUs that are known to follow it
  int term_bits;
  int least_exponent;
  int tf32_block;
  int half_block;
  int fp8_block;
  bool extremes_measured = false;  ///< overflow and underflow too, and not only ordinary sums

  /// As rowgemm's kernels use these tensor cores. `widened` operands are given to them as fp16.
  std::optional<TensorArithmetic> arithmetic(Precision precision, bool widened = false) const;
};

std::span<const Architecture> architectures();

/// Continues `width` sums by `depth` terms, as a tensor core does: sum j gains a[p] · b[p][j]. The
/// operands are already rounded, and the sums are fp32 values. Blocks are counted from a[0].
template <class T>
void add_terms(const TensorArithmetic& arithmetic, const T* a, const T* b, Index b_stride,
               Index depth, Index width, T* sums);

/// Adds A·B to C in that way, on all of the rank's threads. All three are stored as fp32.
void add_product(const TensorArithmetic& arithmetic, ConstView a, ConstView b, View c);

}  // namespace rowgemm::emulation
