// peer_library N CASE...: the rate of repeated general products of size N on one rank's GPU, in
// ScaLAPACK's layout. It uses only the public interface. A case is "pageable" or "device", and may
// go on with "-beta", "-transposed" or "-complex".

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <rowgemm/rowgemm.hpp>

namespace {

using rowgemm::Op;

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// The median of the later calls, since a GPU takes a second to reach its power cap.
template <class T>
void measure(const std::string& name, int n) {
  const int memory = name.starts_with("device") ? ROWGEMM_DEVICE_MEMORY : ROWGEMM_HOST_MEMORY;
  const Op op_a = name.ends_with("-transposed") ? Op::transpose : Op::as_is;
  const T beta = name.ends_with("-beta") ? 1 : 0;
  // Each column is another stretch of these.
  std::vector<double> numbers(std::size_t{4} * n);
  std::minstd_rand bits(std::random_device{}());
  for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(bits);
  const std::size_t column = sizeof(T) * n;
  std::vector<std::shared_ptr<void>> owned;
  const auto matrix = [&] {
    void* data = owned.emplace_back(std::malloc(column * n), std::free).get();
    if (data == nullptr) throw std::bad_alloc();
#pragma omp parallel for
    for (int j = 0; j < n; ++j)
      std::memcpy(static_cast<char*>(data) + j * column, &numbers[j], column);
    if (memory == ROWGEMM_DEVICE_MEMORY) {
      require(cudaMalloc(&data, column * n));
      require(cudaMemcpy(data, owned.back().get(), column * n, cudaMemcpyDefault));
      owned.back().reset(data, cudaFree);
    }
    auto made = rowgemm::block_cyclic(static_cast<T*>(data), n, n, 256, 1, 1);
    made.memory = memory;
    return made;
  };
  const auto a = matrix();
  const auto b = matrix();
  const auto c = matrix();
  rowgemm::Context context(MPI_COMM_SELF, {.verify = "off"});
  std::vector<double> seconds;
  for (const double begin = MPI_Wtime(); seconds.size() < 6 || MPI_Wtime() - begin < 2.5;) {
    const double start = MPI_Wtime();
    context.gemm(op_a, Op::as_is, 1, a, b, beta, c);
    seconds.push_back(MPI_Wtime() - start);
  }
  seconds.erase(seconds.begin(), seconds.begin() + std::ssize(seconds) / 2);
  std::ranges::sort(seconds);
  const double median = seconds[seconds.size() / 2];
  const double flops = (std::is_same_v<T, double> ? 2.0 : 8.0) * n * n * n;
  std::printf("%-20s %6d on %-6s %8.2f ms %7.2f TFLOP/s\n", name.c_str(), n,
              context.backend().c_str(), 1e3 * median, flops / median / 1e12);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw std::runtime_error("usage: peer_library N CASE...");
    const int n = std::stoi(argv[1]);
    MPI_Init(&argc, &argv);
    for (const std::string& name : std::vector<std::string>(argv + 2, argv + argc)) {
      (name.ends_with("-complex") ? measure<std::complex<double>> : measure<double>)(name, n);
    }
    MPI_Finalize();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
