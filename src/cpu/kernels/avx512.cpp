#include <immintrin.h>

#include "cpu/kernels/register_tile.hpp"

namespace rowgemm::cpu {
namespace {

struct Doubles {
  using Element = double;
  using Vector = __m512d;
  static constexpr int lanes = 8;
  static Vector load(const double* from) { return _mm512_loadu_pd(from); }
  static void store(double* to, Vector value) { _mm512_storeu_pd(to, value); }
  static Vector broadcast(double value) { return _mm512_set1_pd(value); }
  static Vector fma(Vector a, Vector b, Vector c) { return _mm512_fmadd_pd(a, b, c); }
};

struct Floats {
  using Element = float;
  using Vector = __m512;
  static constexpr int lanes = 16;
  static Vector load(const float* from) { return _mm512_loadu_ps(from); }
  static void store(float* to, Vector value) { _mm512_storeu_ps(to, value); }
  static Vector broadcast(float value) { return _mm512_set1_ps(value); }
  static Vector fma(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
};

}  // namespace

constexpr InstructionSet avx512_kernels{"avx512", RegisterTile<Doubles, 6, 4, 384>::kernel(),
                                        RegisterTile<Floats, 6, 4, 512>::kernel()};

}  // namespace rowgemm::cpu
