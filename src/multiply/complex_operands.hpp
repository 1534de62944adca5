#pragma once

// Turns the operands of a complex product into those of the real one. Boxes count numbers, and
// never cut through an entry.

#include "model/source.hpp"

namespace rowgemm {

/// One operand, as the real product takes it. That of a real product passes unchanged.
class RealOperand final : public Source {
 public:
  struct Steps {
    bool widen = false;   ///< the source is real, and each entry gets an imaginary part of 0
    bool expand = false;  ///< each entry x+iy becomes [x, y; -y, x], as those of B must
  };

  RealOperand(Source& source, Steps steps) : source_(source), steps_(steps) {}

  void read(const Box& box, View out) override;

 private:
  void read_pairs(const Box& box, View out);

  Source& source_;
  Steps steps_;
};

/// Takes tiles of an expanded B, and writes the complex entries that they came from.
class UnexpandingSink final : public Sink {
 public:
  explicit UnexpandingSink(Sink& sink) : sink_(sink) {}

  void write(const Box& box, ConstView tile) override;

 private:
  Sink& sink_;
};

}  // namespace rowgemm
