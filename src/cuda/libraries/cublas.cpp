#include "cuda/libraries/cublas.hpp"

#include "cuda/libraries/cublas_lt.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm::cuda {

SharedLibrary load_cublas(std::string_view stem) {
  if (!gpu_system().simulation().empty()) {
    throw Error(Verdict::invalid, "cuBLAS does not run on simulated GPUs: use rowgemm's kernels");
  }
  const std::string name = formatted("{}.so.{}", stem, CUBLAS_VER_MAJOR);
  std::optional<SharedLibrary> library =
      SharedLibrary::open({name, formatted("{}/{}", ROWGEMM_CUDA_LIBRARY_DIR, name)});
  if (!library) {
    throw Error(Verdict::invalid,
                formatted("cannot load {}: add the CUDA Toolkit to LD_LIBRARY_PATH", name));
  }
  return std::move(*library);
}

void check_cublas(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(status == CUBLAS_STATUS_EXECUTION_FAILED ? Verdict::failed : Verdict::invalid,
              formatted("cuBLAS reports status {} while {}", static_cast<int>(status), doing),
              "device");
}

namespace {

cudaDataType type_of(Precision precision) {
  if (precision == Precision::bf16) return CUDA_R_16BF;
  if (precision == Precision::fp16) return CUDA_R_16F;
  return stored_as(precision) == Precision::fp64 ? CUDA_R_64F : CUDA_R_32F;
}

}  // namespace

#define ROWGEMM_CUBLAS(function) library_.get<decltype(function)>(#function)

Cublas::Cublas(std::string compute_capability)
    : library_(load_cublas("libcublas")),
      handle_(nullptr, ROWGEMM_CUBLAS(cublasDestroy_v2)),
      gemm_(ROWGEMM_CUBLAS(cublasGemmEx_64)),
      compute_capability_(std::move(compute_capability)) {
  cublasHandle_t handle = nullptr;
  check_cublas(ROWGEMM_CUBLAS(cublasCreate_v2)(&handle), "starting");
  handle_.reset(handle);
  check_cublas(ROWGEMM_CUBLAS(cublasGetVersion_v2)(handle, &version_), "asking its version");
}

Traits Cublas::traits(Precision precision) {
  // Older GPUs have no tensor cores for these precisions.
  const bool old = std::stoi(compute_capability_) < 8;
  const bool lacks = precision == Precision::fp8
                         ? std::stoi(compute_capability_) < 9 && compute_capability_ != "8.9"
                         : old && is_narrow(precision) && precision != Precision::fp16;
  return {.kernel = formatted("cuBLAS {}.{}", version_ / 10000, version_ / 100 % 100),
          .exact = false,
          .tuned = !lacks};
}

void Cublas::use(cudaStream_t stream) {
  if (stream == stream_) return;
  check_cublas(ROWGEMM_CUBLAS(cublasSetStream_v2)(handle_.get(), stream), "choosing a stream");
  stream_ = stream;
}

// cuBLAS is column-major, so it is asked for Cᵀ = Bᵀ·Aᵀ.

KernelGrid Cublas::enqueue(const Launch& launch) {
  const Precision precision = launch.c.precision;
  if (precision == Precision::fp8) {
    if (!fp8_) fp8_ = std::make_shared<CublasFp8>();
    fp8_->enqueue(launch);
    return {};
  }
  use(launch.stream);
  const Entries a = operand(launch.a);
  const Entries b = operand(launch.b);
  with_element(precision, [&]<class T>(T) {
    const T alpha = 1;
    const T beta = launch.accumulate ? 1 : 0;
    const cublasComputeType_t arithmetic = precision == Precision::tf32
                                               ? CUBLAS_COMPUTE_32F_FAST_TF32
                                           : std::is_same_v<T, float> ? CUBLAS_COMPUTE_32F
                                                                      : CUBLAS_COMPUTE_64F;
    check_cublas(
        gemm_(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, b.columns, a.rows, a.columns, &alpha, b.data,
              type_of(precision), b.pitch / b.bytes, a.data, type_of(precision), a.pitch / a.bytes,
              &beta, launch.c.data, type_of(stored_as(precision)), launch.c.stride, arithmetic,
              CUBLAS_GEMM_DEFAULT),
        "multiplying");
  });
  return {};
}

void Cublas::multiply_bytes(const std::byte* a, const std::byte* b, std::int32_t* c, Shape shape,
                            cudaStream_t stream) {
  use(stream);
  const std::int32_t alpha = 1;
  const std::int32_t beta = 0;
  check_cublas(gemm_(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, shape.n, shape.m, shape.k, &alpha, b,
                     CUDA_R_8I, shape.k, a, CUDA_R_8I, shape.k, &beta, c, CUDA_R_32I, shape.n,
                     CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT),
               "multiplying residues");
}

}  // namespace rowgemm::cuda
