#pragma once

// Hopper's warpgroup instruction: four warps add a product 64 high and `width` wide, and 32 bytes
// deep, to their registers, asynchronously. Lane 4g + t of warp w holds, in sum[4j … 4j + 3], rows
// 16w + g and 16w + g + 8 of columns 8j + 2t and 8j + 2t + 1.

#include <cstdint>

#include "model/precision.hpp"

namespace rowgemm::cuda::wgmma {

/// Of the depth of one instruction.
constexpr int step_bytes = 32;

/// Describes an operand in boxes of swizzled 128-byte rows. Where the rows run across k and not
/// along it, the next 128 bytes of each are `box_bytes` further on.
__device__ inline std::uint64_t describe(std::uint32_t address, std::uint32_t box_bytes = 16) {
  constexpr std::uint64_t swizzled = std::uint64_t{1} << 62;
  constexpr std::uint64_t eight_rows = std::uint64_t{1024 / 16} << 32;
  return swizzled | eight_rows | (box_bytes / 16 << 16) | (address % (256 * 1024) / 16);
}

/// Comes before instructions whose registers were written by others.
__device__ inline void begin() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/// Closes a group of instructions.
__device__ inline void close_group() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Closes a group, and waits for the group before it.
__device__ inline void commit() {
  close_group();
  asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

/// Keeps the compiler from moving any use of `sum` across this place.
template <class T, int count>
__device__ inline void pin(T (&sum)[count]) {
#pragma unroll
  for (T& each : sum) {
    if constexpr (std::is_integral_v<T>) {
      asm volatile("" : "+r"(each)::"memory");
    } else {
      asm volatile("" : "+f"(each)::"memory");
    }
  }
}

/// Waits for all groups. Only then may `sum` be read.
template <class T, int count>
__device__ inline void finish(T (&sum)[count]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sum);
}

// Inline PTX has no arrays, so every accumulator is named.
// clang-format off
#define ROWGEMM_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define ROWGEMM_NAMES_32 ROWGEMM_NAMES_16 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define ROWGEMM_NAMES_64 ROWGEMM_NAMES_32 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define ROWGEMM_NAMES_96 ROWGEMM_NAMES_64 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define ROWGEMM_NAMES_128 ROWGEMM_NAMES_96 \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define ROWGEMM_SUMS_4(kind, i) kind(sum[i]), kind(sum[i + 1]), kind(sum[i + 2]), kind(sum[i + 3])
#define ROWGEMM_SUMS_8(kind, i) ROWGEMM_SUMS_4(kind, i), ROWGEMM_SUMS_4(kind, i + 4)
#define ROWGEMM_SUMS_16(kind, i) ROWGEMM_SUMS_8(kind, i), ROWGEMM_SUMS_8(kind, i + 8)
#define ROWGEMM_SUMS_32(kind, i) ROWGEMM_SUMS_16(kind, i), ROWGEMM_SUMS_16(kind, i + 16)
#define ROWGEMM_SUMS_64(kind, i) ROWGEMM_SUMS_32(kind, i), ROWGEMM_SUMS_32(kind, i + 32)
#define ROWGEMM_SUMS_96(kind, i) ROWGEMM_SUMS_64(kind, i), ROWGEMM_SUMS_32(kind, i + 64)
#define ROWGEMM_SUMS_128(kind, i) ROWGEMM_SUMS_64(kind, i), ROWGEMM_SUMS_64(kind, i + 64)

// The inputs are `keep` and then the variadic ones, numbered on from the accumulators.
#define ROWGEMM_WGMMA(count, kind, shape, keep_name, operands, ...)                   \
  asm volatile("{ .reg .pred keep; setp.ne.b32 keep, " keep_name ", 0;\n"             \
               "wgmma.mma_async.sync.aligned." shape " {" ROWGEMM_NAMES_##count "}, " \
               operands "; }"                                                         \
               : ROWGEMM_SUMS_##count(kind, 0) : "r"(int{keep}), __VA_ARGS__)

#define ROWGEMM_HALF(count, width, type, keep_name, operands)                          \
  ROWGEMM_WGMMA(count, "+f", "m64n" #width "k16.f32." type "." type, keep_name,        \
                operands ", keep, 1, 1, 0, 1", "l"(left), "l"(right))
#define ROWGEMM_HALVES(count, width, keep_name, operands)                              \
  if constexpr (precision == Precision::bf16) {                                        \
    ROWGEMM_HALF(count, width, "bf16", keep_name, operands);                           \
  } else {                                                                             \
    ROWGEMM_HALF(count, width, "f16", keep_name, operands);                            \
  }
#define ROWGEMM_FROM_REGISTERS(count, shape, keep_name, operands)                     \
  ROWGEMM_WGMMA(count, "+f", shape, keep_name, operands ", keep, 1, 1", "l"(right),    \
                "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]))
#define ROWGEMM_WORDS(count, width, keep_name, operands)                               \
  if constexpr (precision == Precision::tf32) {                                        \
    ROWGEMM_FROM_REGISTERS(count, "m64n" #width "k8.f32.tf32.tf32", keep_name, operands); \
  } else {                                                                             \
    ROWGEMM_FROM_REGISTERS(count, "m64n" #width "k32.f32.e4m3.e4m3", keep_name, operands); \
  }

// Without `keep`, these replace the sums instead of adding to them.

/// bf16 or fp16. The rows of `left` run along k, and those of `right` across it.
template <Precision precision, int count>
__device__ inline void multiply_half(float* sum, std::uint64_t left, std::uint64_t right, bool keep) {
  static_assert(count <= 128 && count % 32 == 0);
  if constexpr (count == 128) { ROWGEMM_HALVES(128, 256, "%128", "%129, %130") }
  if constexpr (count == 96) { ROWGEMM_HALVES(96, 192, "%96", "%97, %98") }
  if constexpr (count == 64) { ROWGEMM_HALVES(64, 128, "%64", "%65, %66") }
  if constexpr (count == 32) { ROWGEMM_HALVES(32, 64, "%32", "%33, %34") }
}

/// tf32 or fp8. `left` has word t of rows g and g + 8, and then their word t + 4. The rows of `right`
/// run along k.
template <Precision precision, int count>
__device__ inline void multiply_words(float (&sum)[count], const std::uint32_t (&left)[4],
                                      std::uint64_t right, bool keep) {
  if constexpr (count == 128) { ROWGEMM_WORDS(128, 256, "%128", "{%130, %131, %132, %133}, %129") }
  if constexpr (count == 96) { ROWGEMM_WORDS(96, 192, "%96", "{%98, %99, %100, %101}, %97") }
  if constexpr (count == 64) { ROWGEMM_WORDS(64, 128, "%64", "{%66, %67, %68, %69}, %65") }
  if constexpr (count == 32) { ROWGEMM_WORDS(32, 64, "%32", "{%34, %35, %36, %37}, %33") }
}

/// The rows of both run along k.
__device__ inline void multiply_int8(int (&sum)[128], std::uint64_t left, std::uint64_t right,
                                     bool keep) {
  ROWGEMM_WGMMA(128, "+r", "m64n256k32.s32.s8.s8", "%128", "%129, %130, keep", "l"(left), "l"(right));
}
// clang-format on

}  // namespace rowgemm::cuda::wgmma
