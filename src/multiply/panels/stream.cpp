#include "multiply/panels/stream.hpp"

#include <utility>

namespace rowgemm {

PanelStream::PanelStream(const Wire& wire, const Plan& plan, char matrix)
    : plan_(plan),
      matrix_(matrix),
      rank_(wire.ranks().rank()),
      group_(matrix == 'A' ? plan.row_group(rank_) : plan.column_group(rank_)),
      conveyor_(wire, matrix),
      fetcher_(wire, matrix == 'A' ? 'a' : 'b') {
  const KeptRings& kept = plan.kept_rings;
  if (kept.slots == 0 && (plan.ranks == 1 || (matrix == 'A' && plan.grid.columns == 1))) return;
  const comm::Communicator group = wire.ranks().split(group_.empty() ? rank_ : group_.front());
  if (kept.slots > 0) {
    ring_.emplace(group.node(), kept.slots, matrix == 'A' ? kept.a_bytes : kept.b_bytes);
  } else if (group_.size() > 1) {
    // A rank that only owns rows of B has no tile of its own, so the group's largest counts.
    Shape tile;
    for (const int rank : group_) {
      if (tile.m == 0) tile = plan.largest_tile(rank);
    }
    const Index entries =
        (matrix == 'A' ? tile.m : tile.n) * std::min(tile.k, plan.tiling.panel_depth);
    ring_.emplace(group.node(), slots_for(plan.tiling, tile.k),
                  entries * element_bytes(plan.precision));
  }
  ring_of_ = wire.ranks().all_gather(ring_ ? ring_->members().broadcast(rank_) : rank_);
  if (ring_ && kept.slots == 0) conveyor_.reserve(first_parcels(), plan.precision, ring_->slots());
}

Circuit PanelStream::circuit(const Pass& pass) const {
  std::vector<Circuit::Member> members;
  for (const int rank : group_) {
    const Task task = plan_.task(rank, pass);
    members.push_back({rank, ring_of_[rank], matrix_ == 'A' ? task.a : task.b});
  }
  return {members, rank_};
}

std::vector<Parcel> PanelStream::first_parcels() const {
  if (!ring_) return {};
  const Pass pass = plan_.pass(0);
  const Box first = box_of(Schedule(plan_.task(rank_, pass), plan_.tiling)[0]);
  return circuit(pass).parcels(first, plan_.precision);
}

void PanelStream::start(const Pass& pass, const Schedule& schedule, const ConstPatch& own,
                        Fetch* fetch) {
  schedule_ = &schedule;
  own_ = own;
  flows_ = plan_.kept_rings.slots > 0 ? fetch != nullptr : ring_.has_value();
  if (!flows_) {
    // What it holds in place is more than its strip where each of the group has a copy.
    const Task task = plan_.task(rank_, pass);
    if (ring_) own_.box = box_of({0, task.c, task.depth});
    return;
  }
  earlier_ = std::exchange(total_, total_ + schedule.size());
  if (fetch != nullptr) {
    // On several nodes a strip's owner must know when it is whole, to send it round.
    if (fetched_whole()) fetch->share_with(group_);
    fetcher_.start(schedule.size(), [this, fetch](Index panel) -> std::optional<Conveyor::Load> {
      if (!ring_->has_room_for(earlier_ + panel)) return {};
      return fetch->load((*schedule_)[panel].tile, slot(panel));
    });
    if (fetched_whole()) return;
  }
  conveyor_.start(schedule.size(),
                  [this, fetch, way = circuit(pass)](Index panel) -> std::optional<Conveyor::Load> {
                    if (!ring_->has_room_for(earlier_ + panel)) return {};
                    if (fetch != nullptr && fetcher_.delivered() <= panel) return {};
                    const Patch target = slot(panel);
                    return {{way.parcels(target.box, plan_.precision),
                             fetch != nullptr ? patch(panel) : own_, target}};
                  });
}

void PanelStream::advance() {
  if (!flows_) return;
  fetcher_.advance();
  conveyor_.advance();
  ring_->publish(earlier_ + (fetched_whole() ? fetcher_ : conveyor_).delivered());
}

bool PanelStream::fetched_whole() const {
  return plan_.kept_rings.slots > 0 && ring_->members().size() == std::ssize(group_);
}

Patch PanelStream::slot(Index panel) const {
  const Box box = box_of((*schedule_)[panel]);
  return {box,
          {ring_->entries(earlier_ + panel), box.rows.size(), box.columns.size(),
           box.columns.size(), plan_.precision}};
}

ConstPatch PanelStream::patch(Index panel) const {
  if (!flows_) return own_;
  const Patch held = slot(panel);
  return {held.box, held.view};
}

void PanelStream::release(Index end) {
  if (flows_) ring_->release(earlier_ + end);
}

}  // namespace rowgemm
