#include "model/bits/narrowing.hpp"

#include <cstring>

#include "model/bits/vectorised.hpp"

namespace rowgemm {
namespace {

template <Precision precision>
ROWGEMM_VECTORISED void narrow_row(const float* from, Index count, float* to) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] = narrowed<precision>(from[i]);
}

}  // namespace

void narrow(Precision precision, const float* from, Index count, float* to) {
  if (precision == Precision::tf32) return narrow_row<Precision::tf32>(from, count, to);
  if (precision == Precision::bf16) return narrow_row<Precision::bf16>(from, count, to);
  if (precision == Precision::fp16) return narrow_row<Precision::fp16>(from, count, to);
  if (precision == Precision::fp8) return narrow_row<Precision::fp8>(from, count, to);
  std::memmove(to, from, count * sizeof(float));
}

void narrow(ConstView from, View to) {
#pragma omp parallel for if (from.rows * from.columns > parallel_entries)
  for (Index i = 0; i < from.rows; ++i) {
    narrow(from.precision, from.row<float>(i), from.columns, to.row<float>(i));
  }
}

}  // namespace rowgemm
