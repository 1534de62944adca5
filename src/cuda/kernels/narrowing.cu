// Rounds operands to a narrow precision, in place. A block takes one row at a time, from the front,
// so that packed entries only overwrite what has been read.

#include "cuda/kernels/launch.hpp"
#include "cuda/kernels/stored.cuh"
#include "model/bits/narrowing.hpp"

namespace rowgemm::cuda {
namespace {

constexpr int threads = 256;

template <class Stored>
struct alignas(4 * sizeof(Stored)) Quad {
  Stored at[4];
};

template <Precision precision, class Stored>
__global__ void narrow_rows(View matrix) {
  const Index padded = round_up(matrix.columns, packed_grain);
  for (Index row = blockIdx.x; row < matrix.rows; row += gridDim.x) {
    std::byte* start = matrix.data + row * matrix.stride * sizeof(float);
    for (Index first = 0; 4 * first < padded; first += threads) {
      const Index quad = first + threadIdx.x;
      Quad<Stored> rounded;
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        const Index column = 4 * quad + e;
        const float entry = column < matrix.columns ? reinterpret_cast<float*>(start)[column] : 0;
        rounded.at[e] = Stored(narrowed<precision>(entry));
      }
      __syncthreads();
      if (4 * quad < padded) reinterpret_cast<Quad<Stored>*>(start)[quad] = rounded;
    }
  }
}

constexpr int side = 32;

__global__ void transpose_bytes(Entries from, std::byte* to, Index pitch) {
  __shared__ std::byte square[side][side + 4];
  const Index across = divide_up(from.columns, side);
  const Index row = blockIdx.x / across * side, column = blockIdx.x % across * side;
  const int x = threadIdx.x, y = threadIdx.y;
  const bool inside = row + y < from.rows && column + x < from.columns;
  square[y][x] = inside ? from.data[(row + y) * from.pitch + column + x] : std::byte{};
  __syncthreads();
  if (column + y < from.columns && row + x < pitch)
    to[(column + y) * pitch + row + x] = square[x][y];
}

}  // namespace

void launch_narrowing(View operand, cudaStream_t stream) {
  using enum Precision;
  const auto kernel = operand.precision == bf16   ? narrow_rows<bf16, __nv_bfloat16>
                      : operand.precision == fp16 ? narrow_rows<fp16, __half>
                      : operand.precision == fp8  ? narrow_rows<fp8, __nv_fp8_e4m3>
                                                  : narrow_rows<tf32, float>;
  kernel<<<std::min<Index>(operand.rows, 1 << 16), threads, 0, stream>>>(operand);
}

void launch_transposition(const Entries& bytes, std::byte* to, Index pitch, cudaStream_t stream) {
  const Index blocks = divide_up(bytes.rows, side) * divide_up(bytes.columns, side);
  transpose_bytes<<<blocks, dim3(side, side), 0, stream>>>(bytes, to, pitch);
}

}  // namespace rowgemm::cuda
