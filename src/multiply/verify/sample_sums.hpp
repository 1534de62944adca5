#pragma once

#include <optional>
#include <vector>

#include "model/work.hpp"
#include "multiply/verify/rounding_bounds.hpp"

namespace rowgemm {

/// What an entry of C must be.
struct Expectation {
  double value = 0;
  std::optional<double> tolerance;  ///< without one, the bits must be equal
};

/// The host's own sums for the sampled entries of one row of C.
class SampleSums {
 public:
  /// The sums start from these values, which count as their first terms. With a `tensor_core` they
  /// have its very bits, and must be extended by multiples of `sum_grain` until the last time.
  SampleSums(std::vector<double> start, Precision precision, Summation summation,
             const std::optional<TensorArithmetic>& tensor_core);

  /// Takes in `depth` more entries of the row of A, and as many rows of B's sampled columns, all as
  /// the precision rounds them. T stores the precision, and doubles hold its values exactly.
  template <class T>
  void extend(const double* a, const double* b, Index b_stride, Index depth);

  /// Gives nothing for an entry so large that a right sum may have overflowed.
  std::optional<Expectation> expectation(Index sample) const;

 private:
  std::optional<Expectation> of_tensor_core(Index sample) const;

  Precision precision_;
  Summation summation_;
  std::optional<TensorArithmetic> tensor_core_;
  Index depth_;
  std::vector<double> sums_;  ///< the bits that C must have, or else sums in double
  std::vector<double> magnitudes_;
  // Only where a tensor core without a model may have made C.
  std::vector<double> highest_;  ///< of the partial sums
  std::vector<double> lowest_;
  std::vector<double> largest_term_;
};

}  // namespace rowgemm
