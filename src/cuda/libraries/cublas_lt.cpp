#include "cuda/libraries/cublas_lt.hpp"

namespace rowgemm::cuda {
namespace {

constexpr Index lt_workspace_bytes = 32 * mib;  ///< as NVIDIA advises for Hopper

}  // namespace

#define ROWGEMM_LT(function) library_.get<decltype(cublasLt##function)>("cublasLt" #function)

CublasFp8::CublasFp8()
    : library_(load_cublas("libcublasLt")),
      handle_(nullptr, ROWGEMM_LT(Destroy)),
      product_(nullptr, ROWGEMM_LT(MatmulDescDestroy)),
      workspace_(lt_workspace_bytes) {
  cublasLtHandle_t handle = nullptr;
  check_cublas(ROWGEMM_LT(Create)(&handle), "starting");
  handle_.reset(handle);
  cublasLtMatmulDesc_t product = nullptr;
  check_cublas(ROWGEMM_LT(MatmulDescCreate)(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F), "starting");
  product_.reset(product);
  const cublasOperation_t transposed = CUBLAS_OP_T;
  check_cublas(ROWGEMM_LT(MatmulDescSetAttribute)(product, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                                  sizeof(transposed)),
               "starting");
}

CublasFp8::Owned<cublasLtMatrixLayoutOpaque_t> CublasFp8::layout(cudaDataType type, Index rows,
                                                                 Index columns,
                                                                 Index stride) const {
  // cuBLAS is column-major, so it sees each matrix transposed.
  cublasLtMatrixLayout_t made = nullptr;
  check_cublas(ROWGEMM_LT(MatrixLayoutCreate)(&made, type, columns, rows, stride),
               "describing a matrix");
  return {made, ROWGEMM_LT(MatrixLayoutDestroy)};
}

void CublasFp8::enqueue(const Launch& launch) {
  const Entries a = operand(launch.a);
  const Index n = round_up(launch.c.columns, packed_grain);
  const Index k = round_up(a.columns, packed_grain);
  const Index pitch = round_up(k, 128);
  if (n * pitch > transposed_bytes_) {
    check(cudaStreamSynchronize(launch.stream), "multiplying");
    transposed_ = {};
    transposed_ = DeviceBuffer(n * pitch);
    transposed_bytes_ = n * pitch;
  }
  if (!launch.same_b) {
    launch_transposition(operand(launch.b), transposed_.data(), pitch, launch.stream);
    check(cudaGetLastError(), "starting a kernel");
  }
  const float alpha = 1;
  const float beta = launch.accumulate ? 1 : 0;
  const auto of_a = layout(CUDA_R_8F_E4M3, a.rows, k, a.pitch);
  const auto of_b = layout(CUDA_R_8F_E4M3, n, k, pitch);
  const auto of_c = layout(CUDA_R_32F, a.rows, n, launch.c.stride);
  check_cublas(
      ROWGEMM_LT(Matmul)(handle_.get(), product_.get(), &alpha, transposed_.data(), of_b.get(),
                         a.data, of_a.get(), &beta, launch.c.data, of_c.get(), launch.c.data,
                         of_c.get(), nullptr, workspace_.data(), lt_workspace_bytes, launch.stream),
      "multiplying in fp8, which needs compute capability 8.9 or more");
}

}  // namespace rowgemm::cuda
