// Every rank runs every test, on real GPUs or on simulated ones.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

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

TEST(GpuGeneral, LeavesSmallProductsOnTheCpu) {
  EXPECT_EQ(run(MPI_COMM_WORLD, {on("auto"), 7, 10}), "openmp");
}

}  // namespace
}  // namespace rowgemm::trials
