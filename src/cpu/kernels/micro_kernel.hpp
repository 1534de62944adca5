#pragma once

#include <cstdint>

// The files that include this are compiled for one instruction set each. They must use no inline
// function that others use too, or the linker might pick their copy for a CPU that cannot run it.

namespace rowgemm::cpu {

constexpr int largest_tile_entries = 384;
constexpr int largest_strip_bytes = 32 * 1024;

/// One register tile's work.
template <class T>
struct MicroTask {
  const T* a;  ///< `rows` rows of packed A
  const T* b;  ///< `depth` rows of packed B, each `columns` wide
  T* c;
  std::int64_t c_stride;
  std::int64_t depth;
  bool accumulate;
  const T* next_c;  ///< the tile after this one, to prefetch; it has the same stride
  const T* next_a;  ///< `depth` entries of A, to prefetch
  /// If this is set, the chains end here: it becomes alpha·chains + beta·out, and `c` is only read.
  T* out;
  std::int64_t out_stride;
  T alpha;
  T beta;
};

/// An instruction set's kernels and block sizes in one precision.
template <class T>
struct MicroKernel {
  int rows;      ///< of the register tile
  int columns;   ///< of the register tile
  int depth;     ///< the most of k taken at once
  int a_stride;  ///< elements between rows of packed A
  void (*multiply)(const MicroTask<T>& task);
  /// Copies a depth×width block of B into strips `columns` wide, the last padded with zeros.
  void (*pack_b)(const T* b, std::int64_t stride, std::int64_t depth, std::int64_t width,
                 T* packed);
};

struct InstructionSet {
  const char* name;
  MicroKernel<double> fp64;
  MicroKernel<float> fp32;
};

extern const InstructionSet portable_kernels;
#ifdef __x86_64__
extern const InstructionSet avx2_kernels;
extern const InstructionSet avx512_kernels;
#elif defined(__aarch64__)
extern const InstructionSet neon_kernels;
#endif

}  // namespace rowgemm::cpu
