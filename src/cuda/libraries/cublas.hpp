#pragma once

#include <cublas_v2.h>

#include "cuda/kernel.hpp"
#include "platform/shared_library.hpp"

namespace rowgemm::cuda {

/// Opens the Toolkit's library whose name begins with `stem`, and throws if it cannot be found.
SharedLibrary load_cublas(std::string_view stem);
void check_cublas(cublasStatus_t status, std::string_view doing);

class CublasFp8;

/// Loads cuBLAS, and throws if it cannot be found.
class Cublas final : public Kernel {
 public:
  /// Only `traits` needs the compute capability.
  explicit Cublas(std::string compute_capability = {});

  Traits traits(Precision precision) override;
  KernelGrid enqueue(const Launch& launch) override;

  /// Multiplies matrices of signed bytes that have no gaps between rows. B is given transposed.
  void multiply_bytes(const std::byte* a, const std::byte* b, std::int32_t* c, Shape shape,
                      cudaStream_t stream);

 private:
  void use(cudaStream_t stream);

  SharedLibrary library_;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy_v2)> handle_;
  decltype(&cublasGemmEx_64) gemm_;
  cudaStream_t stream_ = nullptr;
  int version_ = 0;
  std::string compute_capability_;
  std::shared_ptr<CublasFp8> fp8_;  ///< made at the first use
};

}  // namespace rowgemm::cuda
