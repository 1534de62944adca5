#pragma once

#include "model/work.hpp"
#include "multiply/blocks.hpp"
#include "multiply/panels/relay.hpp"
#include "multiply/panels/stop_vote.hpp"
#include "multiply/panels/stream.hpp"

namespace rowgemm {

/// All that moves between the ranks while they multiply: panels of A along the rows of the grid,
/// panels of B along its columns, and tiles of C along its depth. The three move in one poll, which
/// the back end calls as it works, so they need neither a thread nor a core. They stop on one vote.
class Exchange {
 public:
  /// Collective.
  Exchange(const Wire& wire, const Plan& plan);

  /// Collective. Runs `work`, which takes all steps of the pass that `blocks` has read. If it
  /// throws on any rank, a parcel arrives damaged or a signal comes, all ranks soon stop and throw
  /// the same error. With `whole_depth`, a rank that needs no panels takes each tile in one step.
  void run(const Blocks& blocks, bool whole_depth, Attempt& attempt,
           const std::function<void()>& work);

  /// Gives up the last step's panels, and waits for those of the next. Gives nothing at the end.
  std::optional<Step> next_step();
  /// How much of the pass has been handed out, from 0 to 1.
  double progress() const { return real(next_) / real(schedule_->size()); }
  const Poll poll = [this] { return now() < next_poll_ ? wanted() : advance(); };

  /// The rings of A and B, where it has them.
  std::array<const PanelRing*, 2> rings() const { return {a_.ring(), b_.ring()}; }
  /// Whether this rank gets any messages.
  bool receives() const;

 private:
  bool wanted() const;
  bool advance();
  Index parcels_handled() const;
  /// Keeps all moving until `ready`. Returns false if the pass is no longer wanted.
  bool await(const std::function<bool()>& ready);
  void close();

  const Wire& wire_;
  const Plan& plan_;
  PanelStream a_;
  PanelStream b_;
  Relay c_;
  std::array<Conveyor*, 6> conveyors_{&a_.conveyor(), &a_.fetcher(), &b_.conveyor(),
                                      &b_.fetcher(),  &c_.in,        &c_.out};

  // These belong to one pass.
  const Blocks* blocks_ = nullptr;
  Attempt* attempt_ = nullptr;
  std::optional<Schedule> schedule_;
  std::optional<StopVote> vote_;
  std::optional<Error> failure_;
  Index next_ = 0;
  double next_poll_ = 0;
};

}  // namespace rowgemm
