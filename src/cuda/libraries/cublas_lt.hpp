#pragma once

#include <cublasLt.h>

#include "cuda/libraries/cublas.hpp"
#include "cuda/runtime.hpp"

namespace rowgemm::cuda {

/// Multiplies in fp8, which only cuBLASLt offers. Like our kernel, it moves the tensor cores' sums
/// into fp32 as it goes.
///
/// cuBLASLt takes B only transposed. The copy is kept for as long as B stays the same, so that a
/// comparison of resident products does not count it against cuBLAS.
class CublasFp8 {
 public:
  CublasFp8();

  void enqueue(const Launch& launch);

 private:
  /// Owns one of cuBLASLt's descriptors.
  template <class T>
  using Owned = std::unique_ptr<T, cublasStatus_t (*)(T*)>;

  Owned<cublasLtMatrixLayoutOpaque_t> layout(cudaDataType type, Index rows, Index columns,
                                             Index stride) const;

  SharedLibrary library_;
  Owned<cublasLtContext> handle_;
  Owned<cublasLtMatmulDescOpaque_t> product_;
  DeviceBuffer workspace_;
  DeviceBuffer transposed_;
  Index transposed_bytes_ = 0;
};

}  // namespace rowgemm::cuda
