#pragma once

// The warp-wide tensor instructions of Ampere and later GPUs, with the loads of their operands from
// a swizzled stage. Each makes one 16×8 product, one step deep. B is loaded for two of them, which
// cover 16 columns. Lane 4g + t holds rows g and g + 8 of columns 2t and 2t + 1 of each product.

#include <cuda_fp8.h>

#include "cuda/kernels/byte_columns.cuh"
#include "model/precision.hpp"

namespace rowgemm::cuda::mma {

constexpr int step_bytes = 32;

/// With `widened`, fp8 operands are converted and go to the fp16 instruction.
template <Precision precision, bool widened = false>
struct Instruction {
  using A = std::uint32_t[4];
  using B = std::uint32_t[2];

  __device__ static void load_a(A& a, auto stage, int step, unsigned lane) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                 : "r"(stage.address(lane % 16, step * step_bytes + lane / 16 * 16))
                 : "memory");
  }

  /// In fp8 the first product gets the even columns, and otherwise the first eight.
  __device__ static void load_b(B* b, auto stage, int step, int column, unsigned lane) {
    std::uint32_t words[4];
    if constexpr (precision == Precision::tf32) {
      for (int e = 0; e < 4; ++e) {
        words[e] = *reinterpret_cast<const std::uint32_t*>(
            stage.from(8 * step, 0).at(e % 2 * 4 + lane % 4, 4 * (column + e / 2 * 8 + lane / 4)));
      }
    } else if constexpr (precision == Precision::fp8) {
      std::uint32_t pairs[4];
      load_transposed(pairs, stage.from(32 * step, 0).address(row_to_name(lane), column));
      for (int e = 0; e < 4; ++e) {
        words[e] = __byte_perm(pairs[e % 2 * 2], pairs[e % 2 * 2 + 1],
                               left_column_bytes(lane) + e / 2 * next_column_bytes);
      }
    } else {
      load_transposed(words,
                      stage.from(16 * step, 0).address(lane % 16, 2 * column + lane / 16 * 16));
    }
    for (int e = 0; e < 4; ++e) b[e / 2][e % 2] = words[e];
  }

  __device__ static void multiply(float (&sum)[4], const A& a, const B& b) {
#define ROWGEMM_MMA(depth, type)                                             \
  asm("mma.sync.aligned.m16n8k" depth ".row.col.f32." type "." type          \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])               \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
    if constexpr (precision == Precision::tf32) ROWGEMM_MMA("8", "tf32");
    if constexpr (precision == Precision::bf16) ROWGEMM_MMA("16", "bf16");
    if constexpr (precision == Precision::fp16) ROWGEMM_MMA("16", "f16");
    if constexpr (precision == Precision::fp8 && !widened) ROWGEMM_MMA("32", "e4m3");
#undef ROWGEMM_MMA
    // Each half holds 16 consecutive terms. They come in another order, but form one block.
    if constexpr (widened) {
      for (int half = 0; half < 2; ++half) {
        const std::uint32_t upper = a[2 * half], lower = a[2 * half + 1];
        Instruction<Precision::fp16>::multiply(
            sum, {widen(upper), widen(lower), widen(upper >> 16), widen(lower >> 16)},
            {widen(b[half]), widen(b[half] >> 16)});
      }
    }
  }

 private:
  __device__ static std::uint32_t widen(__nv_fp8x2_storage_t two) {
    const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(two, __NV_E4M3);
    return reinterpret_cast<const std::uint32_t&>(halves);
  }
};

/// Ampere's only FP64 instruction is 8 rows high, so this takes two.
template <>
struct Instruction<Precision::fp64> {
  using A = double[2];
  using B = double;

  __device__ static void load_a(A& a, auto stage, int step, unsigned lane) {
    const unsigned byte = step * step_bytes + lane % 4 * 8;
    a[0] = *reinterpret_cast<const double*>(stage.at(lane / 4, byte));
    a[1] = *reinterpret_cast<const double*>(stage.from(8, 0).at(lane / 4, byte));
  }

  __device__ static void load_b(B* b, auto stage, int step, int column, unsigned lane) {
    for (int j = 0; j < 2; ++j) {
      b[j] = *reinterpret_cast<const double*>(
          stage.at(4 * step + lane % 4, 8 * (column + 8 * j + lane / 4)));
    }
  }

  __device__ static void multiply(double (&sum)[4], const A& a, B b) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sum[2 * half]), "+d"(sum[2 * half + 1])
          : "d"(a[half]), "d"(b));
    }
  }
};

}  // namespace rowgemm::cuda::mma
