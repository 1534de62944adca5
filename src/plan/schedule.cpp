#include "plan/schedule.hpp"

#include <algorithm>
#include <map>

namespace rowgemm {

namespace {

/// Over TCP, MPI sends a message below 64 KiB at once, but first asks the receiver about a larger
/// one, and the link may idle meanwhile. So a share is cut that fine, unless it is large enough to
/// repay the question. That also spares a fast network from many small messages.
std::vector<Box> parcel_boxes(const Box& share, Precision precision) {
  const Index element = element_bytes(precision);
  const bool small = share.rows.size() * share.columns.size() * element <= mib;
  return pieces_of(share, (small ? 62 * kib : parcel_bytes) / element);
}

}  // namespace

Box Schedule::tile(Index index) const {
  return {part_of(task_.c.rows, tiling_.row_tiles, index % tiling_.row_tiles, tiling_.grain),
          part_of(task_.c.columns, tiling_.column_tiles, index / tiling_.row_tiles, tiling_.grain)};
}

Panel Schedule::operator[](Index index) const {
  // Panels are equally deep, in whole stages of the kernels where the depth allows.
  const Index grain = tiling_.panel_depth % 32 == 0 ? 32 : 1;
  return {index / panels_per_tile_, tile(index / panels_per_tile_),
          part_of(task_.depth, panels_per_tile_, index % panels_per_tile_, grain)};
}

Circuit::Circuit(const std::vector<Member>& members, int rank) : rank_(rank) {
  std::map<int, Index> stops;
  for (const Member& member : members) {
    const Index stop = stops.emplace(member.node, nodes_.size()).first->second;
    nodes_.resize(stops.size());
    nodes_[stop].push_back(member);
    if (member.rank == rank) home_ = stop;
  }
}

std::vector<Parcel> Circuit::parcels(const Box& panel, Precision precision) const {
  const Index stops = std::ssize(nodes_);
  std::vector<Parcel> own;
  for (Index hops = 0; hops < stops; ++hops) {
    const Index origin = (home_ + stops - hops) % stops;
    const auto owners = static_cast<std::size_t>(std::ranges::count_if(
        nodes_[origin], [&](const Member& each) { return !overlap(panel, each.owned).empty(); }));
    for (std::size_t place = 0; place < nodes_[origin].size(); ++place) {
      const Member& owner = nodes_[origin][place];
      const Box share = overlap(panel, owner.owned);
      std::size_t turn = place;
      const auto carrier = [&](Index hop) {
        if (hop < 0 || hop == stops) return -1;
        const std::vector<Member>& node = nodes_[(origin + hop) % stops];
        // Where that is even, a share keeps its place on every node, and so its rail of the
        // network.
        return hop == 0 ? owner.rank
                        : node[(owners == node.size() ? place : turn) % node.size()].rank;
      };
      for (const Box& box : stops > 1 ? parcel_boxes(share, precision)
                                      : std::vector<Box>(share.empty() ? 0 : 1, share)) {
        if (carrier(hops) == rank_) own.push_back({box, carrier(hops - 1), carrier(hops + 1)});
        ++turn;
      }
    }
  }
  return own;
}

std::vector<Parcel> parcels_between(int from, int to, const Box& box, Precision precision) {
  std::vector<Parcel> parcels;
  for (const Box& piece : parcel_boxes(box, precision)) {
    parcels.push_back({piece, from, to});
  }
  return parcels;
}

}  // namespace rowgemm
