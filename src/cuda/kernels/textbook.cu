// The kernel from the textbook, for comparison: one thread per entry of C, in blocks of 32 across
// and 8 down, with every operand read from global memory.

#include "cuda/kernels/launch.hpp"
#include "cuda/kernels/stored.cuh"

namespace rowgemm::cuda {
namespace {

constexpr int block_columns = 32, block_rows = 8;

template <class T, class Stored>
__global__ void multiply_textbook(ConstView a, ConstView b, View c, bool accumulate) {
  // The grid is one-dimensional, since its other dimensions end at 65535.
  const Index blocks_across = (c.columns + block_columns - 1) / block_columns;
  const Index i = blockIdx.x / blocks_across * block_rows + threadIdx.y;
  const Index j = blockIdx.x % blocks_across * block_columns + threadIdx.x;
  if (i >= c.rows || j >= c.columns) return;

  const auto at = [](ConstView matrix, Index row, Index column) -> T {
    return T(
        reinterpret_cast<const Stored*>(matrix.data + row * matrix.stride * sizeof(T))[column]);
  };
  T& entry = reinterpret_cast<T*>(c.data)[i * c.stride + j];
  T sum = accumulate ? entry : 0;
  for (Index p = 0; p < a.columns; ++p) sum = fma(at(a, i, p), at(b, p, j), sum);
  entry = sum;
}

}  // namespace

KernelGrid launch_textbook(const Launch& launch) {
  const Index blocks =
      divide_up(launch.c.rows, block_rows) * divide_up(launch.c.columns, block_columns);
  with_stored(launch.c.precision, [&]<class T, class Stored>(T, Stored) {
    multiply_textbook<T, Stored><<<blocks, dim3(block_columns, block_rows), 0, launch.stream>>>(
        launch.a, launch.b, launch.c, launch.accumulate);
  });
  return {blocks, block_columns * block_rows};
}

}  // namespace rowgemm::cuda
