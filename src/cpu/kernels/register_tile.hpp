#pragma once

// The micro-kernel, written once for any vector type. It holds `rows` × `vectors` vectors of C in
// registers. For each p it loads a row of B, then broadcasts one entry of A per row and issues
// one FMA per vector. The accumulators start from C, so each entry is one unbroken chain.

#include "cpu/kernels/micro_kernel.hpp"

namespace rowgemm::cpu {

/// `Simd` gives Element, Vector, lanes, load, store, broadcast and fma.
template <class Simd, int rows, int vectors, int max_depth>
class RegisterTile {
 public:
  using T = typename Simd::Element;

  static constexpr MicroKernel<T> kernel() {
    return {rows, columns, max_depth, a_stride, multiply, pack_b};
  }

 private:
  using Vector = typename Simd::Vector;
  static constexpr int columns = vectors * Simd::lanes;
  static constexpr int line = 64 / sizeof(T);
  /// One line more than a row needs, so that the rows fall into different cache sets.
  static constexpr int a_stride = max_depth + line;
  static constexpr int unroll = 8;
  static_assert(rows * columns <= largest_tile_entries);
  static_assert(sizeof(T) * rows * a_stride <= largest_strip_bytes);

  [[gnu::always_inline]] static void update(Vector (&sum)[rows][vectors], const T* a, const T* b) {
    Vector b_row[vectors];
#pragma GCC unroll 16
    for (int j = 0; j < vectors; ++j) b_row[j] = Simd::load(b + j * Simd::lanes);
    // The hardware prefetcher keeps up with one line a row, but not with several.
    if constexpr (columns > line) {
#pragma GCC unroll 16
      for (int j = 0; j < columns; j += line) __builtin_prefetch(b + 6 * columns + j);
    }
#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i) {
      const Vector a_entry = Simd::broadcast(a[i * a_stride]);
#pragma GCC unroll 16
      for (int j = 0; j < vectors; ++j) sum[i][j] = Simd::fma(a_entry, b_row[j], sum[i][j]);
    }
  }

  /// This is `updated` of model/update.hpp, in registers.
  [[gnu::always_inline]] static void finish(Vector (&sum)[rows][vectors],
                                            const MicroTask<T>& task) {
    const Vector alpha = Simd::broadcast(task.alpha);
    const Vector beta = Simd::broadcast(task.beta);
    const bool reads = task.beta != 0;
    const std::int64_t stride = task.out_stride;
    T* out = task.out;
#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i, out += stride) {
#pragma GCC unroll 16
      for (int j = 0; j < vectors; ++j) {
        T* const to = out + j * Simd::lanes;
        Simd::store(to,
                    reads ? Simd::fma(alpha, sum[i][j], beta * Simd::load(to)) : alpha * sum[i][j]);
      }
    }
  }

  static void multiply(const MicroTask<T>& task) {
    T* const c = task.c;
    const std::int64_t c_stride = task.c_stride;
    Vector sum[rows][vectors];
#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 16
      for (int j = 0; j < vectors; ++j) {
        sum[i][j] = task.accumulate ? Simd::load(c + i * c_stride + j * Simd::lanes) : Vector{};
      }
    }

    const T* a = task.a;
    const T* b = task.b;
    for (std::int64_t round = 0; round < task.depth / unroll; ++round) {
      // The next tile cannot start until its C has arrived, so that is fetched a row at a time.
      if (round < rows) {
        const T* next_row = task.next_c + round * c_stride;
#pragma GCC unroll 16
        for (int j = 0; j < columns; j += line) __builtin_prefetch(next_row + j, 0, 2);
        __builtin_prefetch(next_row + columns - 1, 0, 2);
      }
      __builtin_prefetch(task.next_a + round * unroll, 0, 2);
#pragma GCC unroll 2
      for (int p = 0; p < unroll; ++p, ++a, b += columns) update(sum, a, b);
    }
    for (; a < task.a + task.depth; ++a, b += columns) update(sum, a, b);

    if (task.out != nullptr) return finish(sum, task);

#pragma GCC unroll 16
    for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 16
      for (int j = 0; j < vectors; ++j) Simd::store(c + i * c_stride + j * Simd::lanes, sum[i][j]);
    }
  }

  static void pack_b(const T* b, std::int64_t stride, std::int64_t depth, std::int64_t width,
                     T* packed) {
    for (std::int64_t p = 0; p < depth; ++p, b += stride) {
      const T* ahead = p + 4 < depth ? b + 4 * stride : b;
      T* to = packed + p * columns;
      std::int64_t first = 0;
      for (; first + columns <= width; first += columns, to += depth * columns) {
#pragma GCC unroll 16
        for (int j = 0; j < columns; j += Simd::lanes) {
          if (j % line == 0) __builtin_prefetch(ahead + first + j, 0, 2);
          Simd::store(to + j, Simd::load(b + first + j));
        }
      }
      if (first == width) continue;
      for (int j = 0; j < columns; ++j) to[j] = first + j < width ? b[first + j] : 0;
    }
  }
};

}  // namespace rowgemm::cpu
