#include "cuda/trials.hpp"

#include <array>
#include <cmath>

#include "emulation/tensor_cores.hpp"
#include "model/bits/checksum.hpp"
#include "model/bits/float_environment.hpp"
#include "model/bits/generator.hpp"
#include "model/bits/narrowing.hpp"
#include "model/text.hpp"
#include "platform/host_memory.hpp"

namespace rowgemm {
namespace {

constexpr Index side = 48;
constexpr Box whole{{0, side}, {0, side}};

/// Every fourth row is ordinary, and the others are tiny, huge, or spread over 60 powers of two.
HostMatrix trial_matrix(std::uint64_t seed, Operand operand) {
  HostMatrix matrix(side, side, Precision::fp64);
  Generator(seed, operand).read(whole, matrix.view());
  for (Index i = 0; operand == Operand::a && i < side; ++i) {
    for (Index j = 0; j < side; ++j) {
      const std::array<int, 4> exponents{0, -1030, 1023, static_cast<int>(j * 37 % 61)};
      double& entry = matrix.view().row<double>(i)[j];
      entry = std::ldexp(entry, exponents[i % 4]);
    }
  }
  return matrix;
}

/// One product on the tensor cores, which any model can then be held against.
class TensorProduct {
 public:
  /// With `extreme`, rows of A and columns of B are scaled to the ends of their range, so that sums
  /// underflow and overflow. Otherwise they are scaled along k, by the powers of two in `spread`.
  TensorProduct(Precision precision, bool extreme, Range spread, const AddProduct& add_product)
      : a_(side, depth, precision), b_(depth, side, precision), found_(side, side, precision) {
    Generator(1, Operand::a).read({{0, side}, {0, depth}}, a_.view());
    Generator(1, Operand::b).read({{0, depth}, {0, side}}, b_.view());
    const int least = std::ilogb(least_normal(precision));
    const std::array<int, 4> ends{0, least, least / 2 - 6, 2 - least};
    for (Index line = 0; line < side; ++line) {
      for (Index p = 0; p < depth; ++p) {
        const int exponent =
            extreme ? ends[line % 4] : static_cast<int>(spread.begin + p * line % spread.size());
        for (float* entry : {a_.view().row<float>(line) + p, b_.view().row<float>(p) + line})
          *entry = std::ldexp(*entry, exponent);
      }
    }
    // Random terms hardly ever show the last bit that a tiny sum keeps. One large and one small do.
    for (Index line = 6; extreme && line < side; line += 8) {
      fill(a_.view().row_block({line, line + 1}), 0);
      const float small = std::ldexp(1.0F, least / 2 - 14 - static_cast<int>(line / 8));
      a_.view().row<float>(line)[0] = b_.view().row<float>(0)[line] =
          std::ldexp(1.0F, least / 2 - 7);
      a_.view().row<float>(line)[1] = small;
      b_.view().row<float>(1)[line] = -small;
    }
    add_product(a_.view(), b_.view(), found_.view());
    narrow(a_.view(), a_.view());
    narrow(b_.view(), b_.view());
  }

  /// Describes the first entry that differs from the model's, and is empty if there is none.
  std::string difference(const TensorArithmetic& arithmetic) const {
    const HostMatrix expected(side, side, Precision::fp32);
    emulation::add_product(arithmetic, a_.view(), b_.view(), expected.view());
    for (Index entry = 0; entry < side * side; ++entry) {
      const auto is = canonical_bits(found_.view().row<float>(0)[entry]);
      const auto should = canonical_bits(expected.view().row<float>(0)[entry]);
      if (is == should) continue;
      return formatted("C[{}, {}] is 0x{:08x}, not 0x{:08x}", entry / side, entry % side, is,
                       should);
    }
    return {};
  }

 private:
  static constexpr Index depth = fp8_interval + 37;

  HostMatrix a_;
  HostMatrix b_;
  HostMatrix found_;
};

}  // namespace

TensorTrial try_tensor_cores(std::string_view compute_capability, Precision precision,
                             const AddProduct& add_product, bool widened) {
  const DefaultFloatEnvironment environment;
  // The sums of widened operands round only if these use all of their range.
  const Range spread = widened ? Range{-4, 9} : Range{0, 5};
  const TensorProduct ordinary(precision, false, spread, add_product);
  const TensorProduct extreme(precision, true, spread, add_product);
  const auto all = emulation::architectures();
  const auto known = std::ranges::find_if(all, [&](const emulation::Architecture& each) {
    return each.arithmetic(precision, widened) &&
           std::ranges::count(each.compute_capabilities, compute_capability) > 0;
  });
  for (const emulation::Architecture& each : known == all.end() ? all : std::span(known, 1)) {
    const std::optional<TensorArithmetic> arithmetic = each.arithmetic(precision, widened);
    if (!arithmetic) continue;
    std::string difference = ordinary.difference(*arithmetic);
    // Where the model's extremes were never measured, they cannot convict a GPU.
    const bool proven = known != all.end() && (!difference.empty() || each.extremes_measured);
    if (difference.empty()) difference = extreme.difference(*arithmetic);
    if (difference.empty()) return {arithmetic};
    if (!proven) continue;
    return {arithmetic, formatted("its tensor cores do not add as {}'s do: in a trial in {}, {}",
                                  each.name, name_of(precision), difference)};
  }
  return {};
}

bool gives_fma_chain(const AddProduct& add_product) {
  const DefaultFloatEnvironment environment;
  const HostMatrix a = trial_matrix(1, Operand::a);
  const HostMatrix b = trial_matrix(1, Operand::b);
  const HostMatrix found = trial_matrix(2, Operand::a);
  const HostMatrix expected = trial_matrix(2, Operand::a);
  for (Index i = 0; i < side; ++i) {
    for (Index p = 0; p < side; ++p) {
      for (Index j = 0; j < side; ++j) {
        double& entry = expected.view().row<double>(i)[j];
        entry = std::fma(a.view().row<double>(i)[p], b.view().row<double>(p)[j], entry);
      }
    }
  }
  add_product(a.view(), b.view(), found.view());
  return checksum(whole, found.view()) == checksum(whole, expected.view());
}

}  // namespace rowgemm
