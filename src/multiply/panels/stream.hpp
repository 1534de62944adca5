#pragma once

#include "multiply/panels/fetch.hpp"
#include "multiply/panels/ring.hpp"

namespace rowgemm {

/// Brings every panel of A to a row group, or every panel of B to a column group. Shares go round
/// the group's nodes, and are put together in each node's ring. A rank that is alone in its group
/// owns all of the operand, and uses it where it lies.
class PanelStream {
 public:
  /// Collective over all ranks. `matrix` is 'A' or 'B'.
  PanelStream(const Wire& wire, const Plan& plan, char matrix);

  const PanelRing* ring() const { return ring_ ? &*ring_ : nullptr; }
  Conveyor& conveyor() { return conveyor_; }
  Conveyor& fetcher() { return fetcher_; }
  /// This rank's parcels of the product's first panel.
  std::vector<Parcel> first_parcels() const;

  /// `own` is what this rank has read for the pass, unless `fetch` brings that a panel at a time.
  /// The schedule must outlive the pass.
  void start(const Pass& pass, const Schedule& schedule, const ConstPatch& own, Fetch* fetch);
  void advance();

  bool holds(Index panel) const { return !flows_ || ring_->holds(earlier_ + panel); }
  /// A panel that it holds, perhaps within more of the operand.
  ConstPatch patch(Index panel) const;
  /// Says that this rank has read all panels below `end`.
  void release(Index end);

 private:
  Box box_of(const Panel& panel) const { return matrix_ == 'A' ? panel.a() : panel.b(); }
  /// Whether all of the group fetch into one ring, so that no strip has to go round.
  bool fetched_whole() const;
  Patch slot(Index panel) const;
  Circuit circuit(const Pass& pass) const;

  const Plan& plan_;
  char matrix_;
  int rank_;
  std::vector<int> group_;
  std::vector<int> ring_of_;  ///< by rank: the lowest rank that shares its ring
  std::optional<PanelRing> ring_;
  Conveyor conveyor_;
  Conveyor fetcher_;    ///< from the caller's blocks to this rank's strip of the ring
  bool flows_ = false;  ///< whether this pass takes its panels from the ring
  const Schedule* schedule_ = nullptr;
  ConstPatch own_;
  Index earlier_ = 0;  ///< the panels of earlier passes
  Index total_ = 0;    ///< and with those of this pass
};

}  // namespace rowgemm
