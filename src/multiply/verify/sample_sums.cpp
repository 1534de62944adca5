#include "multiply/verify/sample_sums.hpp"

#include <algorithm>

#include "emulation/tensor_cores.hpp"
#include "model/bits/vectorised.hpp"

namespace rowgemm {
namespace {

template <class T>
ROWGEMM_VECTORISED void extend_chains(const double* a, const double* b, Index b_stride, Index depth,
                                      Index width, double* chains, double* magnitudes) {
  for (Index p = 0; p < depth; ++p, b += b_stride) {
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      chains[j] = std::fma(static_cast<T>(a[p]), static_cast<T>(b[j]), static_cast<T>(chains[j]));
      magnitudes[j] += std::abs(a[p] * b[j]);
    }
  }
}

ROWGEMM_VECTORISED void extend_walks(const double* a, const double* b, Index b_stride, Index depth,
                                     Index width, double least, double* sums, double* magnitudes,
                                     double* highest, double* lowest, double* largest_term) {
  for (Index p = 0; p < depth; ++p, b += b_stride) {
    const double entry = a[p];
    const double size = larger(std::abs(entry), least);
#pragma omp simd
    for (Index j = 0; j < width; ++j) {
      const double sum = sums[j] + entry * b[j];
      const double term = size * larger(std::abs(b[j]), least);
      sums[j] = sum;
      magnitudes[j] += term;
      highest[j] = larger(highest[j], sum);
      lowest[j] = sum < lowest[j] ? sum : lowest[j];
      largest_term[j] = larger(largest_term[j], term);
    }
  }
}

}  // namespace

SampleSums::SampleSums(std::vector<double> start, Precision precision, Summation summation,
                       const std::optional<TensorArithmetic>& tensor_core)
    : precision_(precision),
      summation_(summation),
      tensor_core_(tensor_core),
      depth_(std::ranges::count(start, 0.0) < std::ssize(start) ? 1 : 0),
      sums_(std::move(start)) {
  for (const double value : sums_) {
    magnitudes_.push_back(std::abs(value));
    if (tensor_core || !may_truncate(precision, summation)) continue;
    highest_.push_back(std::max(value, 0.0));
    lowest_.push_back(std::min(value, 0.0));
    largest_term_.push_back(0);
  }
}

template <class T>
void SampleSums::extend(const double* a, const double* b, Index b_stride, Index depth) {
  if (tensor_core_) {
    emulation::add_terms(*tensor_core_, a, b, b_stride, depth, std::ssize(sums_), sums_.data());
  } else if (may_truncate(precision_, summation_)) {
    extend_walks(a, b, b_stride, depth, std::ssize(sums_), least_magnitude(precision_),
                 sums_.data(), magnitudes_.data(), highest_.data(), lowest_.data(),
                 largest_term_.data());
  } else {
    extend_chains<T>(a, b, b_stride, depth, std::ssize(sums_), sums_.data(), magnitudes_.data());
  }
  depth_ += depth;
}

template void SampleSums::extend<double>(const double*, const double*, Index, Index);
template void SampleSums::extend<float>(const double*, const double*, Index, Index);

std::optional<Expectation> SampleSums::expectation(Index sample) const {
  if (tensor_core_ || summation_ == Summation::chain) return Expectation{sums_[sample], {}};
  if (is_narrow(precision_)) return of_tensor_core(sample);
  return with_element(precision_, [&]<class T>(T) -> std::optional<Expectation> {
    const double growth =
        sum_growth<T>(depth_, precision_, summation_) + 2 * rounding_growth<double>(depth_ + 2);
    if (!is_safe<T>(magnitudes_[sample], growth)) return {};
    const double underflow = static_cast<double>(depth_) * underflow_step<T>(summation_);
    // Both C and the chain may be this far from the true sum.
    const double error = (growth * magnitudes_[sample] + underflow) * (1 + growth);
    return Expectation{sums_[sample], 2 * error};
  });
}

std::optional<Expectation> SampleSums::of_tensor_core(Index sample) const {
  const double growth = sum_growth<float>(depth_, precision_, summation_);
  const double magnitude = magnitudes_[sample];
  if (!is_safe<float>(magnitude, growth)) return {};
  const double own_error = rounding_growth<double>(2 * depth_ + 8) * magnitude;
  // No partial sum exceeds that of all the terms of one sign.
  double largest = std::max((magnitude + std::abs(sums_[sample])) / 2, largest_term_[sample]);
  // The sum over a run of k is the difference of two of the host's partial sums. On terms of mixed
  // sign this grows only with the root of k, as C does.
  if (precision_ == Precision::fp8) {
    largest = magnitude;
  } else if (summation_ == Summation::in_order) {
    largest = std::min(largest,
                       highest_[sample] - lowest_[sample] + shuffle_window * largest_term_[sample]);
  }
  const double underflow = static_cast<double>(depth_) * underflow_step<float>(summation_);
  return Expectation{sums_[sample], growth * largest + (underflow + 2 * own_error) * (1 + growth)};
}

}  // namespace rowgemm
