// peer_library N: the rate of repeated general products of size N on one rank's GPU, in ScaLAPACK's
// layout, from pageable memory and from device memory. It uses only the public interface.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <rowgemm/rowgemm.hpp>

namespace {

using rowgemm::Op;

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// The median of the later calls, since a GPU takes a second to reach its power cap.
template <class T>
void measure(const char* name, int n, int memory, Op op_a, T beta,
             const std::vector<double>& numbers) {
  const std::size_t bytes = sizeof(T) * n * n;
  std::vector<std::vector<double>> on_host;
  std::vector<std::shared_ptr<void>> on_device;
  const auto matrix = [&] {
    void* data = nullptr;
    if (memory == ROWGEMM_HOST_MEMORY) {
      data = on_host.emplace_back(numbers).data();
    } else {
      require(cudaMalloc(&data, bytes));
      on_device.emplace_back(data, cudaFree);
      require(cudaMemcpy(data, numbers.data(), bytes, cudaMemcpyDefault));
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
  for (const double begin = MPI_Wtime(); seconds.size() < 6 || MPI_Wtime() - begin < 4;) {
    const double start = MPI_Wtime();
    context.gemm(op_a, Op::as_is, 1, a, b, beta, c);
    seconds.push_back(MPI_Wtime() - start);
  }
  seconds.erase(seconds.begin(), seconds.begin() + std::ssize(seconds) / 2);
  std::ranges::sort(seconds);
  const double median = seconds[seconds.size() / 2];
  const double flops = (std::is_same_v<T, double> ? 2.0 : 8.0) * n * n * n;
  std::printf("%-8s %-18s %6d on %-6s %8.2f ms %7.2f TFLOP/s\n",
              memory == ROWGEMM_HOST_MEMORY ? "pageable" : "device", name, n,
              context.backend().c_str(), 1e3 * median, flops / median / 1e12);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::runtime_error("usage: peer_library N");
    const int n = std::stoi(argv[1]);
    MPI_Init(&argc, &argv);
    std::vector<double> numbers(std::size_t{1} * n * n);
    std::minstd_rand bits(std::random_device{}());
    for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(bits);
    for (const int memory : {ROWGEMM_HOST_MEMORY, ROWGEMM_DEVICE_MEMORY}) {
      measure<double>("A B", n, memory, Op::as_is, 0, numbers);
      measure<double>("A B + C", n, memory, Op::as_is, 1, numbers);
      measure<double>("A^T B", n, memory, Op::transpose, 0, numbers);
      measure<std::complex<double>>("complex A B", n / 2, memory, Op::as_is, 0, numbers);
    }
    MPI_Finalize();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
