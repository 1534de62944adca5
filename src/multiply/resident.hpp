#pragma once

#include "model/device_matrices.hpp"

namespace rowgemm {

/// A product whose matrices stay in a device's memory, so that its kernel can be timed alone. Any
/// back end of that device can multiply it. The one that it was made with must outlive it.
class Resident {
 public:
  /// On a GPU it also takes a workspace, from what the matrices leave of `device_bytes`.
  Resident(Backend& backend, Shape shape, Precision precision, Index device_bytes,
           bool expanded_b = false)
      : backend_(backend),
        workspace_(backend.reserve({precision, shape, 1, device_bytes, true, false, expanded_b})),
        memory_(backend, resident_bytes(shape, precision), precision),
        a_(memory_.take(shape.m, shape.k)),
        b_(memory_.take(shape.k, shape.n)),
        c_(memory_.take(shape.m, shape.n)) {}

  /// Loads the steps `depth` of k. The last of them must come last.
  void load(Range depth, ConstView a, ConstView b) {
    backend_.copy(a, a_.column_block(depth));
    backend_.copy(b, b_.row_block(depth));
    if (depth.end < b_.rows) return;
    backend_.prepare(a_);
    backend_.prepare(b_);
  }
  View c() const { return c_; }

  /// Multiplies `count` times, and waits for the end.
  Work run(Backend& backend, Index count, const Poll& poll = keep_going) const {
    for (Index i = 0; i < count; ++i) backend.multiply(a_, b_, c_, std::nullopt, poll);
    return backend.finish(poll);
  }

 private:
  Backend& backend_;
  Lease workspace_;
  DeviceMatrices memory_;
  View a_;
  View b_;
  View c_;
};

}  // namespace rowgemm
