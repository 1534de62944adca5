#include "model/device_layout.hpp"

#include <algorithm>

namespace rowgemm {

Index matrix_bytes(Shape tile, Index tiles, Index depth, Precision precision) {
  return std::min<Index>(tiles, 2) * device_bytes(tile.m, tile.n, precision) +
         slab_slots *
             (device_bytes(tile.m, depth, precision) + device_bytes(depth, tile.n, precision));
}

Index pipeline_bytes(Shape tile, Index tiles, Index depth, Precision precision) {
  const Index slabs = matrix_bytes(tile, 0, depth, precision);
  return matrix_bytes(tile, tiles, depth, precision) +
         (precision == Precision::fp64_emulated ? slabs / 2 : 0);
}

Index fitting_slab_depth(Shape tile, Index tiles, Index available, Precision precision) {
  Index depth = std::min(deepest_slab(precision), round_up(tile.k, slab_grain(precision)));
  while (depth > 0 && pipeline_bytes(tile, tiles, depth, precision) > available)
    depth -= slab_grain(precision);
  return depth;
}

std::vector<Range> cut_slabs(Index k, Index deepest, bool ramp, Precision precision) {
  const Index grain = slab_grain(precision);
  constexpr Index shallowest = 256;
  std::vector<Range> slabs;
  // From the back: a slab that is 3/8 of what is left is 1.6 times as deep as the one before it.
  for (Index end = k; end > 0; end = slabs.back().begin) {
    const Index even = divide_up(end, divide_up(end, deepest));
    const Index ramped = end < 2 * shallowest ? end : std::max(shallowest, end * 3 / 8);
    const Index depth = ramp ? std::min(deepest, ramped) : even;
    const Index begin = (end - depth) / grain * grain;
    slabs.push_back({end - begin > deepest ? begin + grain : begin, end});
  }
  std::reverse(slabs.begin(), slabs.end());
  return slabs;
}

}  // namespace rowgemm
