#pragma once

// The last step of the general product: C = alpha·t + beta·C, where t holds the finished FMA
// chains.

#include <cmath>

#include "model/view.hpp"

namespace rowgemm {

/// Where a real matrix keeps the two parts of complex entries.
enum class Pairs {
  none,          ///< the entries are real
  side_by_side,  ///< in columns 2j and 2j+1, as C and Fortran store them
  stacked,       ///< in rows 2i and 2i+1
};

template <class T>
struct Complex {
  T real = 0;
  T imaginary = 0;

  constexpr bool is(T value) const { return real == value && imaginary == 0; }
};

/// x·y + sum, in the order of a step of the complex chain. A real x scales each part on its own, so
/// that an infinity in one part does not make the other NaN.
template <class T>
constexpr Complex<T> multiply_add(Complex<T> x, Complex<T> y, Complex<T> sum) {
  const Complex<T> half{std::fma(x.real, y.real, sum.real),
                        std::fma(x.real, y.imaginary, sum.imaginary)};
  if (x.imaginary == 0) return half;
  return {std::fma(-x.imaginary, y.imaginary, half.real),
          std::fma(x.imaginary, y.real, half.imaginary)};
}

/// x·y, likewise.
template <class T>
constexpr Complex<T> times(Complex<T> x, Complex<T> y) {
  const Complex<T> half{x.real * y.real, x.real * y.imaginary};
  if (x.imaginary == 0) return half;
  return {std::fma(-x.imaginary, y.imaginary, half.real),
          std::fma(x.imaginary, y.real, half.imaginary)};
}

/// The new value of an entry of C, which is not read where beta is 0.
template <class T>
constexpr T updated(T alpha, T t, T beta, const T* c) {
  return beta == 0 ? alpha * t : std::fma(alpha, t, beta * *c);
}

template <class T>
constexpr Complex<T> updated(Complex<T> alpha, Complex<T> t, Complex<T> beta, const T* c) {
  return beta.is(0) ? times(alpha, t) : multiply_add(alpha, t, times(beta, {c[0], c[1]}));
}

/// How a matrix of finished chains goes into C.
struct Update {
  View c;                     ///< with the parts of complex entries side by side
  Pairs pairs = Pairs::none;  ///< of the chains
  Complex<double> alpha{1};
  Complex<double> beta;

  /// Whether the chains can grow in C's own memory.
  bool overwrites() const { return beta.is(0) && pairs != Pairs::stacked; }
  /// Whether they are then the result already.
  bool changes_nothing() const { return overwrites() && alpha.is(1); }
  /// Where the update of this box of the chains goes. The box must not split a pair.
  Update block(const Box& box) const {
    const auto [rows, columns] = box;
    return {c.block(pairs != Pairs::stacked ? box
                                            : Box{{rows.begin / 2, rows.end / 2},
                                                  {2 * columns.begin, 2 * columns.end}}),
            pairs, alpha, beta};
  }
};

/// Updates C in host memory, on all of the rank's threads. `chains` may be C itself.
void apply_update(const Update& update, ConstView chains);

/// The same on the calling thread, which must round to nearest.
void apply_update_here(const Update& update, ConstView chains);

/// C = beta·C, for a product without chains.
void scale_c(const Update& update);

}  // namespace rowgemm
