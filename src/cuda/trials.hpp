#pragma once

// Tiny products that show how a GPU's tensor cores add. This needs no CUDA.

#include <functional>

#include "model/work.hpp"

namespace rowgemm {

/// Has the device under trial add A·B to C. All three are in host memory, and unrounded.
using AddProduct = std::function<void(ConstView a, ConstView b, View c)>;

/// Whether the device continues C's FMA chains bit for bit in fp64, with ordinary, subnormal,
/// overflowing and widely spread entries.
bool gives_fma_chain(const AddProduct& add_product);

/// What a trial has shown of a GPU's tensor cores in one narrow precision.
struct TensorTrial {
  std::optional<TensorArithmetic> arithmetic;  ///< nothing if no model fits
  std::string failure = {};                    ///< how a GPU whose model is known differs from it
};

/// A GPU of a known architecture is held to that one. Any other is tried against all.
TensorTrial try_tensor_cores(std::string_view compute_capability, Precision precision,
                             const AddProduct& add_product, bool widened = false);

}  // namespace rowgemm
