#pragma once

#include <vector>

#include "model/backend.hpp"
#include "model/bits/generator.hpp"

namespace rowgemm::accept {

/// What the operands hold. With any but the first two, the product is exact in any order of sums,
/// on hardware that rounds and on hardware that truncates.
enum class Entries {
  random,    ///< the generator's, with full mantissas
  scaled,    ///< in a narrow precision, with exponents that vary along the rows, the columns and k
  integers,  ///< small whole numbers
  /// This serves the narrow precisions. B's entries use every bit of the precision, and so do those
  /// of half of A's rows. Each row of A has so few non-zero entries that its sums fit in 24 bits,
  /// or 13 in fp8.
  sparse_a,
  sparse_b,  ///< the same, with B's columns in place of A's rows
};

/// Lists the exact products of a precision. On these, even a device that does not compute the FMA
/// chain must give the host's bits.
std::vector<Entries> exact_entries(Precision precision);

/// A product of generated operands.
struct Problem {
  Shape shape;
  Precision precision = Precision::fp64;
  std::uint64_t seed = 0;
  Entries entries = Entries::random;
  Index first_row = 0;  ///< of the generator's A

  void read(Operand operand, const Box& box, View out) const;
  /// Puts a whole operand in a device's memory, prepared for multiplying.
  void load(Backend& backend, Operand operand, View to) const;
};

}  // namespace rowgemm::accept
