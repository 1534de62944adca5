#include <cublas_v2.h>

#include <climits>

#include "core/error.hpp"
#include "core/shared_library.hpp"
#include "core/text.hpp"
#include "cuda/kernel.hpp"

namespace rowgemm::cuda {
namespace {

SharedLibrary load_cublas() {
  const std::string name = formatted("libcublas.so.{}", CUBLAS_VER_MAJOR);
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

#define ROWGEMM_CUBLAS(function) library_.get<decltype(function)>(#function)

class Cublas final : public Kernel {
 public:
  Cublas() : library_(load_cublas()), handle_(nullptr, ROWGEMM_CUBLAS(cublasDestroy_v2)) {
    cublasHandle_t handle = nullptr;
    check_cublas(ROWGEMM_CUBLAS(cublasCreate_v2)(&handle), "starting");
    handle_.reset(handle);
    check_cublas(ROWGEMM_CUBLAS(cublasGetVersion_v2)(handle, &version_), "asking its version");
  }

  std::string name(Precision /*precision*/) const override {
    return formatted("cuBLAS {}.{}", version_ / 10000, version_ / 100 % 100);
  }
  bool exact(Precision /*precision*/) const override { return false; }

  Grid enqueue(const Launch& launch) override {
    if (launch.stream != stream_) {
      check_cublas(ROWGEMM_CUBLAS(cublasSetStream_v2)(handle_.get(), launch.stream),
                   "choosing a stream");
      stream_ = launch.stream;
    }
    if (stored_as(launch.c.precision) == Precision::fp64) {
      multiply<double>(dgemm_, launch);
    } else {
      multiply<float>(sgemm_, launch);
    }
    return {};
  }

 private:
  /// cuBLAS is column-major, so it is asked for Cᵀ = Bᵀ·Aᵀ.
  template <class T>
  void multiply(auto gemm, const Launch& launch) {
    if (std::max({launch.c.rows, launch.a.stride, launch.c.stride}) > INT_MAX) {
      throw Error(Verdict::invalid, "cuBLAS takes no side longer than 2147483647");
    }
    const auto narrow = [](Index size) { return static_cast<int>(size); };
    const T alpha = 1;
    const T beta = launch.accumulate ? 1 : 0;
    check_cublas(gemm(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, narrow(launch.c.columns),
                      narrow(launch.c.rows), narrow(launch.a.columns), &alpha, launch.b.row<T>(0),
                      narrow(launch.b.stride), launch.a.row<T>(0), narrow(launch.a.stride), &beta,
                      launch.c.row<T>(0), narrow(launch.c.stride)),
                 "multiplying");
  }

  SharedLibrary library_;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy_v2)> handle_;
  decltype(&cublasDgemm_v2) dgemm_ = ROWGEMM_CUBLAS(cublasDgemm_v2);
  decltype(&cublasSgemm_v2) sgemm_ = ROWGEMM_CUBLAS(cublasSgemm_v2);
  cudaStream_t stream_ = nullptr;
  int version_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_cublas_kernel() {
  return std::make_unique<Cublas>();
}

}  // namespace rowgemm::cuda
