#include <cmath>

#include "cpu/kernels/register_tile.hpp"

namespace rowgemm::cpu {
namespace {

/// Plain C++. On a CPU without the instruction, std::fma gives the same bits in software, slowly.
template <class T>
struct Scalars {
  using Element = T;
  using Vector = T;
  static constexpr int lanes = 1;
  static T load(const T* from) { return *from; }
  static void store(T* to, T value) { *to = value; }
  static T broadcast(T value) { return value; }
  static T fma(T a, T b, T c) { return std::fma(a, b, c); }
};

}  // namespace

constexpr InstructionSet portable_kernels{"portable",
                                          RegisterTile<Scalars<double>, 4, 4, 256>::kernel(),
                                          RegisterTile<Scalars<float>, 4, 4, 256>::kernel()};

}  // namespace rowgemm::cpu
