#pragma once

// In fp8 a lane needs four steps of k of one column in each word, but B's rows run across k, and
// `ldmatrix` transposes only pairs of bytes. It gives lane 4g + t two rows of columns 2g and 2g + 1
// from each 8×16 matrix, and two such words are then shuffled into one for each column. Lanes with
// t of 2 or 3 get their rows in the other order, which avoids bank conflicts.

#include <cstdint>

namespace rowgemm::cuda {

/// Which of 32 rows of B this lane names to `load_transposed`.
__device__ inline unsigned row_to_name(unsigned lane) {
  const unsigned t = lane % 8 / 2;
  return lane / 16 * 16 + 4 * t + (lane / 8 + t / 2) % 2 * 2 + lane % 2;
}

/// With this selector, a permutation of two neighbouring words gives the lane's left column.
__device__ inline std::uint32_t left_column_bytes(unsigned lane) {
  return lane % 4 < 2 ? 0x6420 : 0x2064;
}

/// Added to that selector, it gives the right one.
constexpr std::uint32_t next_column_bytes = 0x1111;

/// Loads four 8×8 matrices of pairs of bytes from shared memory. Each lane names one of their rows.
__device__ inline void load_transposed(std::uint32_t (&words)[4], std::uint32_t row_address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(row_address)
               : "memory");
}

}  // namespace rowgemm::cuda
