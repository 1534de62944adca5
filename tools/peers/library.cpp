// peer_library N CASE...: the rate of repeated products of size N on one rank's GPU, in ScaLAPACK's
// layout. A case begins with who multiplies:
//
//   pblas    p?gemm on pageable memory, with librowgemm_scalapack linked before ScaLAPACK
//   device   the library, on device memory
//   cublas   cuBLAS's own real or complex GEMM, on device memory
//
// It may go on with any of "-complex", "-fp32", "-beta" and "-transposed". Each prints its name and
// its GFLOP/s.

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <random>
#include <rowgemm/rowgemm.hpp>

// NOLINTBEGIN(readability-identifier-naming): ScaLAPACK's names
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
using In = const void*;
using Gemm = void(In, In, In, In, In, In, In, In, In, In, In, In, In, In, In, void*, In, In, In);
Gemm psgemm_, pdgemm_, pcgemm_, pzgemm_;
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int block = 256;

void require(int status) {
  if (status != 0) throw std::runtime_error("CUDA or cuBLAS reports " + std::to_string(status));
}

/// Random numbers in pageable memory or on the GPU. Each column is another stretch of a short list.
template <class Real>
std::shared_ptr<void> random_matrix(std::size_t column, int columns, bool on_device) {
  std::vector<Real> numbers(column + columns);
  std::minstd_rand bits(std::random_device{}());
  for (Real& number : numbers) number = std::uniform_real_distribution<Real>(-1, 1)(bits);
  const std::size_t bytes = column * sizeof(Real);
  if (!on_device) {
    const std::shared_ptr<Real[]> matrix(new Real[column * columns]);
#pragma omp parallel for
    for (int j = 0; j < columns; ++j) std::memcpy(matrix.get() + j * column, &numbers[j], bytes);
    return {matrix, matrix.get()};
  }
  void* data = nullptr;
  require(cudaMalloc(&data, bytes * columns));
  std::shared_ptr<void> matrix(data, cudaFree);
  for (int j = 0; j < columns; ++j) {
    require(cudaMemcpyAsync(static_cast<Real*>(data) + j * column, &numbers[j], bytes,
                            cudaMemcpyDefault, nullptr));
  }
  require(cudaDeviceSynchronize());
  return matrix;
}

/// The median of the later calls, since a GPU takes a second to reach its power cap.
double seconds_of(const std::function<void()>& multiply) {
  multiply();
  std::vector<double> seconds;
  for (const double begin = MPI_Wtime(); seconds.size() < 4 || MPI_Wtime() - begin < 2.5;) {
    const double start = MPI_Wtime();
    multiply();
    seconds.push_back(MPI_Wtime() - start);
  }
  seconds.erase(seconds.begin(), seconds.begin() + std::ssize(seconds) / 2);
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

bool has(const std::string& name, const char* part) {
  return name.find(part) != std::string::npos;
}

template <class T>
double gflops_of(const std::string& name, int n, int grid, Gemm* pblas, cudaDataType type) {
  using Real = decltype(std::real(T{}));
  constexpr std::size_t parts = std::is_same_v<T, Real> ? 1 : 2;
  const bool transposed = has(name, "-transposed");
  const T alpha = 1;
  const T beta = has(name, "-beta") ? 1 : 0;
  std::array<std::shared_ptr<void>, 3> owned;
  for (auto& each : owned) each = random_matrix<Real>(parts * n, n, !name.starts_with("pblas"));
  void* const a = owned[0].get();
  void* const b = owned[1].get();
  void* const c = owned[2].get();

  double seconds = 0;
  if (name.starts_with("pblas")) {
    const std::array layout{1, grid, n, n, block, block, 0, 0, n};
    const int one = 1;
    seconds = seconds_of([&] {
      pblas(transposed ? "T" : "N", "N", &n, &n, &n, &alpha, a, &one, &one, &layout, b, &one, &one,
            &layout, &beta, c, &one, &one, &layout);
    });
  } else if (name.starts_with("device")) {
    const auto matrix = [&](void* data) {
      auto made = rowgemm::block_cyclic(static_cast<T*>(data), n, n, block, 1, 1);
      made.memory = ROWGEMM_DEVICE_MEMORY;
      return made;
    };
    rowgemm::Context context(MPI_COMM_SELF, {.verify = "off"});
    seconds = seconds_of([&] {
      context.gemm(transposed ? rowgemm::Op::transpose : rowgemm::Op::as_is, rowgemm::Op::as_is,
                   alpha, matrix(a), matrix(b), beta, matrix(c));
    });
  } else if (name.starts_with("cublas")) {
    cublasHandle_t handle = nullptr;
    require(cublasCreate(&handle));
    const std::shared_ptr<cublasContext> owner(handle, cublasDestroy);
    seconds = seconds_of([&] {
      require(cublasGemmEx(handle, transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, n, n, n,
                           &alpha, a, type, n, b, type, n, &beta, c, type, n,
                           std::is_same_v<Real, float> ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
                           CUBLAS_GEMM_DEFAULT));
      require(cudaDeviceSynchronize());
    });
  } else {
    throw std::runtime_error("a case begins with pblas, device or cublas, unlike " + name);
  }
  return 2e-9 * parts * parts * n * n * n / seconds;
}

double gflops_of(const std::string& name, int n, int grid) {
  if (has(name, "-complex")) {
    return has(name, "-fp32") ? gflops_of<std::complex<float>>(name, n, grid, pcgemm_, CUDA_C_32F)
                              : gflops_of<std::complex<double>>(name, n, grid, pzgemm_, CUDA_C_64F);
  }
  return has(name, "-fp32") ? gflops_of<float>(name, n, grid, psgemm_, CUDA_R_32F)
                            : gflops_of<double>(name, n, grid, pdgemm_, CUDA_R_64F);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw std::runtime_error("usage: peer_library N CASE...");
    const int n = std::stoi(argv[1]);
    MPI_Init(&argc, &argv);
    int grid = 0;
    Cblacs_get(-1, 0, &grid);
    Cblacs_gridinit(&grid, "Row", 1, 1);
    for (const std::string& name : std::vector<std::string>(argv + 2, argv + argc)) {
      std::printf("%s %.0f\n", name.c_str(), gflops_of(name, n, grid));
      std::fflush(stdout);
    }
    MPI_Finalize();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
