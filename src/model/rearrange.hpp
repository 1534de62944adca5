#pragma once

// Copies scattered rows and columns of a caller's matrix into the form that the real kernels take.

#include <span>

#include "model/view.hpp"

namespace rowgemm {

/// So many consecutive indices of one matrix, and where they go in another.
struct Stretch {
  Index from = 0;
  Index to = 0;
  Index length = 0;

  bool operator==(const Stretch&) const = default;
};

/// What becomes of an entry. All but the first take a complex entry x+iy, stored as x and then y.
enum class Spread {
  real,          ///< itself
  side_by_side,  ///< [x, y]
  stacked,       ///< [x; y]
  expanded,      ///< [x, y; -y, x], so that a real product with it gives the complex one
};

struct Form {
  Spread spread = Spread::real;
  bool transposed = false;  ///< the source's columns become rows
  bool conjugated = false;  ///< y changes its sign first
};

/// Copies the entries where `rows` and `columns` cross, on all of the rank's threads. They are the
/// target's rows and columns, and count whole entries, however many numbers those take.
void rearrange(ConstView from, View to, std::span<const Stretch> rows,
               std::span<const Stretch> columns, Form form);

/// Expands r×c complex entries, which `pairs` holds as r×2c numbers, to 2r×2c numbers.
void expand(ConstView pairs, View to);

}  // namespace rowgemm
