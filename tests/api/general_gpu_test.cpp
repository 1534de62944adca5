// Every rank runs every test, on real GPUs or on simulated ones.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "api/trials.hpp"

namespace rowgemm::trials {
namespace {

/// The ranks take the GPUs from the last one down, which is not how the library would pair them.
std::shared_ptr<void> to_last_gpus(void* array, std::size_t bytes) {
  if (bytes == 0) return {};
  int gpus = 0;
  EXPECT_EQ(cudaGetDeviceCount(&gpus), cudaSuccess);
  const int gpu = gpus - 1 - rank_of() % gpus;
  void* memory = nullptr;
  EXPECT_EQ(cudaSetDevice(gpu), cudaSuccess);
  EXPECT_EQ(cudaMalloc(&memory, bytes), cudaSuccess);
  // Nothing here waits for the copy: the library must.
  EXPECT_EQ(cudaMemcpyAsync(memory, array, bytes, cudaMemcpyDefault, nullptr), cudaSuccess);
  return {memory, [=](void* data) {
            EXPECT_EQ(cudaSetDevice(gpu), cudaSuccess);
            EXPECT_EQ(cudaMemcpyAsync(array, data, bytes, cudaMemcpyDefault, nullptr), cudaSuccess);
            EXPECT_EQ(cudaStreamSynchronize(nullptr), cudaSuccess);
            EXPECT_EQ(cudaFree(data), cudaSuccess);
          }};
}

Settings on(const char* backend, const char* verify = "off") {
  return {.backend = backend, .verify = verify, .share_gpus = true};
}

TEST(GpuGeneral, GivesTheLoopsBitsFromHostMemory) {
  EXPECT_EQ(run(MPI_COMM_WORLD, {on("cuda"), 1, 60, 0, true}), "cuda");
  run(MPI_COMM_WORLD, {on(rank_of() == 0 ? "openmp" : "cuda", "fast"), 2, 20, 1});
}

TEST(GpuGeneral, CutsTilesForASmallGpu) {
  Settings settings = on("cuda");
  settings.device_memory = 100'000;
  run(MPI_COMM_WORLD, {settings, 3, 40});
}

TEST(GpuGeneral, GivesTheLoopsBitsFromDeviceMemory) {
  run(MPI_COMM_WORLD, {on("auto"), 4, 60, 0, true, to_last_gpus});
  run(MPI_COMM_WORLD, {on("cuda", "fast"), 5, 20, 0, false, to_last_gpus});
  run(MPI_COMM_SELF, {on("cuda"), 6, 100, 0, false, to_last_gpus});
}

/// Multiplies in device memory so that each entry of C is 0 + 1 + … + (k − 1).
void expect_right_sums(Context& context, std::int64_t m, std::int64_t n, std::int64_t k) {
  std::vector<double> a(k * m);
  std::vector<double> b(k * n, 1);
  std::vector<double> c(m * n);
  for (std::int64_t row = 0; row < k; ++row) std::fill_n(&a[row * m], m, static_cast<double>(row));
  {
    std::vector<std::shared_ptr<void>> copies;
    const auto on_gpu = [&](std::vector<double>& entries, std::int64_t rows, std::int64_t columns) {
      copies.push_back(to_last_gpus(entries.data(), entries.size() * sizeof(double)));
      auto matrix = row_blocks(static_cast<double*>(copies.back().get()), rows, columns);
      matrix.memory = ROWGEMM_DEVICE_MEMORY;
      return matrix;
    };
    context.gemm(Op::transpose, Op::as_is, 1, on_gpu(a, k, m), on_gpu(b, k, n), 0, on_gpu(c, m, n));
  }
  EXPECT_EQ(std::ranges::count(c, static_cast<double>(k * (k - 1)) / 2), m * n);
}

TEST(GpuGeneral, RepeatsAProductFromDeviceMemoryAfterCheckingIt) {
  Context context(MPI_COMM_SELF, on("cuda", "full"));
  expect_right_sums(context, 4096, 8, 300);
}

TEST(GpuGeneral, MakesDoWithTheMemoryThatTheCallerHasLeft) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank_of() == 0) {
    Context context(MPI_COMM_SELF, on("cuda"));
    expect_right_sums(context, 8, 8, 8);
    std::size_t free = 0;
    std::size_t total = 0;
    void* ballast = nullptr;
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
    // This leaves room for C, which takes 128 MiB, but not for a tile of that size beside it.
    EXPECT_EQ(cudaMalloc(&ballast, free - (std::size_t{224} << 20)), cudaSuccess);
    EXPECT_NO_THROW(expect_right_sums(context, 4096, 4096, 4));
    EXPECT_EQ(cudaFree(ballast), cudaSuccess);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST(GpuGeneral, LeavesSmallProductsOnTheCpu) {
  EXPECT_EQ(run(MPI_COMM_WORLD, {on("auto"), 7, 10}), "openmp");
}

}  // namespace
}  // namespace rowgemm::trials
