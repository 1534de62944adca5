#include "accept/checks/peer_data.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "accept/products/reference.hpp"
#include "model/bits/hash.hpp"
#include "platform/activity.hpp"

namespace rowgemm::accept {
namespace {

/// Each block starts this many entries after the last. The exponents repeat with the same period,
/// so the terms of one sum all have the same.
constexpr Index block_shift = 64;

HostMatrix make_strip(const PeerShape& shape, PeerData::Kind kind, std::uint64_t seed) {
  const bool summed = kind == PeerData::Kind::sums;
  const Index of_one_gpu = block_shift * shape.blocks;
  const Index length = checked_tile * shape.columns + of_one_gpu * (summed ? 1 : shape.gpus);
  const int bits =
      24 - (kind == PeerData::Kind::random
                ? 0
                : static_cast<int>(std::bit_width(static_cast<unsigned>(shape.gpus - 1))));
  std::array<float, block_shift> scales{};
  for (Index i = 0; i < block_shift; ++i)
    scales[i] = std::ldexp(1.0F, static_cast<int>(draw(~seed, i) % 128) - 80);

  HostMatrix strip(1, length, Precision::fp32);
  float* entries = strip.view().row<float>(0);
  for (Index i = 0; i < length; ++i) {
    std::int64_t whole = 0;
    for (Index gpu = 0; gpu < (summed ? shape.gpus : 1); ++gpu)
      whole += static_cast<std::int64_t>(draw(seed, i + gpu * of_one_gpu)) >> (63 - bits);
    entries[i] = static_cast<float>(whole) * scales[i % block_shift];
  }
  return strip;
}

}  // namespace

PeerData::PeerData(Backend& backend, const PeerShape& shape, Kind kind, std::uint64_t seed)
    : backend_(backend),
      shape_(shape),
      kind_(kind),
      strip_(make_strip(shape, kind, seed)),
      on_device_(backend.allocate(strip_.view().row_bytes())) {
  View there = strip_.view();
  there.data = on_device_.get();
  backend.copy(strip_.view(), there);
}

ConstView PeerData::block_of(const std::byte* strip, Index owner, Index block) const {
  const Index start = block_shift * ((kind_ == Kind::sums ? 0 : owner) * shape_.blocks + block);
  return {strip + start * element_bytes(Precision::fp32), checked_tile, shape_.columns,
          shape_.columns, Precision::fp32};
}

void PeerData::fill(View matrix, Index owner) const {
  for (Index block = 0; block < shape_.blocks; ++block) {
    backend_.copy(block_of(on_device_.get(), owner, block),
                  matrix.row_block({block * checked_tile, (block + 1) * checked_tile}));
    activity::tick();
  }
}

std::vector<TileSum> PeerData::expect(View matrix, Index owner) const {
  fill(matrix, owner);
  return backend_.tile_sums(matrix);
}

std::optional<Incident> PeerData::damage_in(ConstView matrix, Index owner,
                                            const std::vector<TileSum>& expected) const {
  const std::vector<Index> tiles = suspect_tiles(backend_.tile_sums(matrix), expected);
  if (tiles.empty()) return {};
  const Box box = tile_box(matrix.rows, matrix.columns, tiles.front());
  const ConstView block = block_of(strip_.view().data, owner, box.rows.begin / checked_tile);
  Incident incident;
  compare_bits(fetch(backend_, matrix.block(box)).view(), block.column_block(box.columns), box,
               incident);
  return incident;
}

}  // namespace rowgemm::accept
