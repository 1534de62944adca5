#include "multiply/panels/fetch.hpp"

#include <algorithm>
#include <utility>

namespace rowgemm {
namespace {

Index length_of(const std::vector<Stretch>& stretches) {
  Index length = 0;
  for (const Stretch& each : stretches) length += each.length;
  return length;
}

std::vector<Stretch> shifted(std::vector<Stretch> stretches, Index Stretch::*end, Index by) {
  for (Stretch& each : stretches) each.*end += by;
  return stretches;
}

/// Puts one end of the stretches side by side, as a message has them.
std::vector<Stretch> closed_up(std::vector<Stretch> stretches, Index Stretch::*end) {
  Index next = 0;
  for (Stretch& each : stretches) each.*end = std::exchange(next, next + each.length);
  return stretches;
}

}  // namespace

void Fetch::share_with(std::vector<int> ranks) {
  sharers_ = std::move(ranks);
  std::ranges::sort(sharers_);
}

bool Fetch::shares_with(int rank) const {
  return rank == rank_ || std::ranges::binary_search(sharers_, rank);
}

std::map<Index, Fetch::Stretches> Fetch::strip_of(int rank, Index tile) const {
  const Task task = plan_.task(rank, plan_.pass(0));
  const Range lines = overlap(supply_.lines_of(supply_.left ? task.a : task.b),
                              supply_.lines_of(Schedule(task, plan_.tiling).tile(tile)))
                          .shifted(-supply_.lines_of(task.c).begin);
  const Index scale = supply_.line_scale();
  return supply_.lines.stretches(supply_.needs, supply_.needs.group_of(rank),
                                 {lines.begin / scale, lines.end / scale});
}

void Fetch::route(Index tile, Index first_line) {
  const Dealing& lines = supply_.lines;
  const Index own_steps = supply_.depth.group_of(rank_);
  tile_ = tile;
  sent_.clear();
  kept_.clear();
  given_lines_ = {};
  for (int turn = 1; turn <= plan_.ranks; ++turn) {
    // Each rank starts with another receiver, so that no one of them gets all messages at once.
    const auto rank = static_cast<int>((rank_ + turn) % plan_.ranks);
    if (supply_.depth.supplier(own_steps, rank) != own_steps) continue;
    for (const auto& [owner, list] : strip_of(rank, tile)) {
      if (lines.supplier(owner, rank) != lines.group_of(rank_)) continue;
      const Range span{list.front().from, list.back().from + list.back().length};
      given_lines_ = given_lines_.empty() ? span
                                          : Range{std::min(given_lines_.begin, span.begin),
                                                  std::max(given_lines_.end, span.end)};
      if (shares_with(rank)) {
        kept_.insert(kept_.end(), list.begin(), list.end());
      } else {
        sent_.emplace_back(rank, list);
      }
    }
  }
  for (auto& [rank, list] : sent_) list = shifted(list, &Stretch::from, -given_lines_.begin);
  kept_ = shifted(shifted(kept_, &Stretch::from, -given_lines_.begin), &Stretch::to, -first_line);
  wanted_ = strip_of(rank_, tile);
  for (auto& [owner, list] : wanted_) list = shifted(list, &Stretch::to, -first_line);
}

Conveyor::Load Fetch::load(Index tile, const Patch& target) {
  const Dealing& depth = supply_.depth;
  if (tile != tile_) {
    route(tile, (supply_.lines_of(target.box).begin - supply_.lines_of(plan_.block(rank_)).begin) /
                    supply_.line_scale());
  }
  const Range numbers = supply_.depth_of(target.box);
  const Range steps{numbers.begin / supply_.depth_scale(), numbers.end / supply_.depth_scale()};
  const Range own_steps = depth.local(depth.group_of(rank_), steps);
  auto by_owner = depth.stretches(Dealing(depth.size()), 0, steps);
  for (auto& [owner, list] : by_owner) list = shifted(list, &Stretch::to, -steps.begin);

  // A message holds its entries without gaps, and in the order of the sender's memory.
  std::vector<Parcel> parcels;
  std::vector<Move> moves;
  const auto add = [&](int from, int to, Move move) {
    parcels.push_back(
        {supply_.memory_box({0, length_of(move.lines)}, {0, length_of(move.depth)}), from, to});
    moves.push_back(std::move(move));
  };
  for (const auto& [owner, list] : by_owner) {
    if (depth.supplier(owner, rank_) != depth.group_of(rank_)) continue;
    for (const auto& [rank, lines] : sent_)
      add(-1, rank, {closed_up(lines, &Stretch::to), {{0, 0, own_steps.size()}}});
    if (!kept_.empty()) add(-1, -1, {kept_, shifted(list, &Stretch::from, -own_steps.begin)});
  }
  const std::size_t given = parcels.size();
  const std::size_t sends = given == 0 ? 0 : sent_.size();
  for (const auto& [line_owner, lines] : wanted_) {
    for (const auto& [owner, list] : by_owner) {
      const auto from =
          static_cast<int>(supply_.lines.supplier(line_owner, rank_) * supply_.lines.rank_step() +
                           depth.supplier(owner, rank_) * depth.rank_step());
      if (!shares_with(from))
        add(from, -1, {closed_up(lines, &Stretch::from), closed_up(list, &Stretch::from)});
    }
  }
  const Box own = supply_.memory_box(given_lines_, own_steps);
  return {std::move(parcels),
          {target.box, target.view},
          target,
          [=, this, moves = std::move(moves)](std::size_t parcel, View entries) {
            carry(parcel < given ? readable(own) : entries, parcel < sends ? entries : target.view,
                  moves[parcel], parcel < sends);
          }};
}

ConstView Fetch::readable(const Box& box) {
  const ConstView there = holding_.memory.block(box);
  if (holding_.device == nullptr) return there;
  HostBuffer& buffer = *holding_.staging;
  if (const Index bytes = there.rows * there.row_bytes(); bytes > buffer.size()) {
    buffer = HostBuffer(bytes);
  }
  const View here{buffer.data(), there.rows, there.columns, there.columns, there.precision};
  if (std::exchange(staged_, box) != box) holding_.device->copy(there, here);
  return here;
}

void Fetch::carry(ConstView from, View to, const Move& move, bool packing) const {
  const bool lines_are_rows = packing ? supply_.lines_are_rows() : supply_.left;
  const Form as_stored{supply_.form.spread == Spread::real ? Spread::real : Spread::side_by_side};
  rearrange(from, to, lines_are_rows ? move.lines : move.depth,
            lines_are_rows ? move.depth : move.lines, packing ? as_stored : supply_.form);
}

}  // namespace rowgemm
