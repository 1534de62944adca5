#include "model/update.hpp"

#include "model/bits/float_environment.hpp"
#include "model/bits/vectorised.hpp"

namespace rowgemm {
namespace {

template <class T>
Complex<T> rounded_to(Complex<double> scalar) {
  return {static_cast<T>(scalar.real), static_cast<T>(scalar.imaginary)};
}

template <class T>
ROWGEMM_VECTORISED void update_rows(const Update& update, ConstView chains) {
  const Complex<T> alpha = rounded_to<T>(update.alpha);
  const Complex<T> beta = rounded_to<T>(update.beta);
  const Index columns = update.c.columns;
  const bool real_scalars = alpha.imaginary == 0 && beta.imaginary == 0;
  for (Index i = 0; i < update.c.rows; ++i) {
    T* const c = update.c.row<T>(i);
    if (update.pairs == Pairs::stacked) {
      const T* const real = chains.row<T>(2 * i);
      const T* const imaginary = chains.row<T>(2 * i + 1);
      for (Index j = 0; j < columns / 2; ++j) {
        const Complex<T> entry = updated(alpha, {real[j], imaginary[j]}, beta, c + 2 * j);
        c[2 * j] = entry.real;
        c[2 * j + 1] = entry.imaginary;
      }
    } else if (const T* const t = chains.row<T>(i); real_scalars) {
      for (Index j = 0; j < columns; ++j) c[j] = updated(alpha.real, t[j], beta.real, c + j);
    } else {
      for (Index j = 0; j < columns; j += 2) {
        const Complex<T> entry = updated(alpha, {t[j], t[j + 1]}, beta, c + j);
        c[j] = entry.real;
        c[j + 1] = entry.imaginary;
      }
    }
  }
}

/// Calls `visit` with each row's number, on all threads.
void for_rows_of(View c, const auto& visit) {
  if (c.empty()) return;
#pragma omp parallel if (c.rows * c.columns > parallel_entries)
  {
    const DefaultFloatEnvironment environment;
#pragma omp for nowait
    for (Index i = 0; i < c.rows; ++i) visit(i);
  }
}

}  // namespace

void apply_update_here(const Update& update, ConstView chains) {
  with_element(chains.precision, [&]<class T>(T) { update_rows<T>(update, chains); });
}

void apply_update(const Update& update, ConstView chains) {
  const Index height = update.pairs == Pairs::stacked ? 2 : 1;
  for_rows_of(update.c, [&](Index i) {
    const Box row{{height * i, height * (i + 1)}, {0, chains.columns}};
    apply_update_here(update.block(row), chains.block(row));
  });
}

void scale_c(const Update& update) {
  if (update.beta.is(0)) return fill(update.c, 0);
  const Pairs pairs = update.pairs == Pairs::none ? Pairs::none : Pairs::side_by_side;
  if (!update.beta.is(1)) apply_update({update.c, pairs, update.beta, {}}, update.c);
}

}  // namespace rowgemm
