#pragma once

// How a product lies in a GPU's memory. The plan and the GPU pipeline both reckon with this, and it
// needs no CUDA.

#include <vector>

#include "model/precision.hpp"

namespace rowgemm {

/// Rows of device matrices start on 128-byte boundaries.
constexpr Index device_stride(Index columns, Precision precision) {
  return round_up(columns, 128 / element_bytes(precision));
}

constexpr Index device_bytes(Index rows, Index columns, Precision precision) {
  return rows * device_stride(columns, precision) * element_bytes(precision);
}

constexpr Index resident_bytes(Shape shape, Precision precision) {
  return device_bytes(shape.m, shape.k, precision) + device_bytes(shape.k, shape.n, precision) +
         device_bytes(shape.m, shape.n, precision);
}

/// A GPU takes k in slabs, and uploads one while it multiplies another.
constexpr Index slab_slots = 2;
/// Slabs end on multiples of this, which every kernel's stage divides.
constexpr Index slab_grain(Precision precision) {
  return std::max<Index>(32, sum_grain(precision));
}
/// At this depth, multiplying a tile's last slab hides its download. Emulation is faster, and pays
/// for rebuilding C after every slab.
constexpr Index deepest_slab(Precision precision) {
  return precision == Precision::fp64_emulated ? 16384 : 6144;
}

/// The memory for tiles of C, two if they take turns, and for slabs `depth` deep of A and B.
Index matrix_bytes(Shape tile, Index tiles, Index depth, Precision precision);

/// The same, plus the least workspace of fp64-emulated, which will use more memory if it is free.
Index pipeline_bytes(Shape tile, Index tiles, Index depth, Precision precision);

/// The deepest slab that fits in `available` bytes, or 0.
Index fitting_slab_depth(Shape tile, Index tiles, Index available, Precision precision);

/// Cuts `k` into slabs. Nothing hides the first upload of a product, so with `ramp` they start
/// shallow and grow no faster than each can hide the upload of the next.
std::vector<Range> cut_slabs(Index k, Index deepest, bool ramp, Precision precision);

}  // namespace rowgemm
