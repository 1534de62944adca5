#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "model/precision.hpp"

namespace rowgemm::cuda {

/// Calls `function` with a value of the type of C's entries, and one of a prepared operand's.
template <class Function>
void with_stored(Precision precision, Function function) {
  if (precision == Precision::bf16) return function(float{}, __nv_bfloat16{});
  if (precision == Precision::fp16) return function(float{}, __half{});
  if (precision == Precision::fp8) return function(float{}, __nv_fp8_e4m3{});
  with_element(precision, [&](auto element) { function(element, element); });
}

}  // namespace rowgemm::cuda
