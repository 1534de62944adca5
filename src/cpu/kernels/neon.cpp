#ifdef __aarch64__  // tools/lint reads every file, whatever the machine

#include <arm_neon.h>

#include "cpu/kernels/register_tile.hpp"

namespace rowgemm::cpu {
namespace {

struct NeonDoubles {
  using Element = double;
  using Vector = float64x2_t;
  static constexpr int lanes = 2;
  static Vector load(const double* from) { return vld1q_f64(from); }
  static void store(double* to, Vector value) { vst1q_f64(to, value); }
  static Vector broadcast(double value) { return vdupq_n_f64(value); }
  static Vector fma(Vector a, Vector b, Vector c) { return vfmaq_f64(c, b, a); }
};

struct NeonFloats {
  using Element = float;
  using Vector = float32x4_t;
  static constexpr int lanes = 4;
  static Vector load(const float* from) { return vld1q_f32(from); }
  static void store(float* to, Vector value) { vst1q_f32(to, value); }
  static Vector broadcast(float value) { return vdupq_n_f32(value); }
  static Vector fma(Vector a, Vector b, Vector c) { return vfmaq_f32(c, b, a); }
};

}  // namespace

// 20 registers hold C, enough for four FMA pipes, and nine B and A. With a sixth row GCC spills.
constexpr InstructionSet neon_kernels{"neon", RegisterTile<NeonDoubles, 5, 4, 384>::kernel(),
                                      RegisterTile<NeonFloats, 5, 4, 512>::kernel()};

}  // namespace rowgemm::cpu

#endif
