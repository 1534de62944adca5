#include "multiply/panels/exchange.hpp"

#include <algorithm>

#include "platform/host.hpp"
#include "platform/stop.hpp"

namespace rowgemm {
namespace {

constexpr double poll_interval_seconds = 50e-6;
/// Where others want the core, a poll that finds nothing only takes time from their work.
constexpr double crowded_interval_seconds = 1e-3;

}  // namespace

Exchange::Exchange(const Wire& wire, const Plan& plan)
    : wire_(wire), plan_(plan), a_(wire, plan, 'A'), b_(wire, plan, 'B'), c_(wire, plan) {}

bool Exchange::receives() const {
  const auto arrives = [](const Parcel& parcel) { return parcel.from >= 0; };
  return std::ranges::any_of(a_.first_parcels(), arrives) ||
         std::ranges::any_of(b_.first_parcels(), arrives) ||
         plan_.task(wire_.ranks().rank(), plan_.pass(0)).from >= 0;
}

void Exchange::run(const Blocks& blocks, bool whole_depth, Attempt& attempt,
                   const std::function<void()>& work) {
  const Task& task = blocks.task();
  Tiling tiling = plan_.tiling;
  if (whole_depth && a_.ring() == nullptr && b_.ring() == nullptr) {
    tiling.panel_depth = std::max<Index>(1, task.depth.size());
  }
  blocks_ = &blocks;
  attempt_ = &attempt;
  next_ = 0;
  schedule_.emplace(task, tiling);
  vote_.emplace(wire_.ranks());
  a_.start(blocks.pass(), *schedule_, blocks.a(), blocks.fetch('A'));
  b_.start(blocks.pass(), *schedule_, blocks.b(), blocks.fetch('B'));
  c_.start(task, *schedule_, blocks.c());
  try {
    work();
    await([&] {
      return std::ranges::all_of(
          conveyors_, [](Conveyor* each) { return each->all_delivered() && each->all_sent(); });
    });
  } catch (...) {
    if (!failure_) failure_ = current_error();
  }
  close();
  attempt.trail.push_back(c_.in.received_sum());
  if (!vote_->stopped()) return;
  wire_.ranks().even_if_stopped([&] {
    if (failure_) throw Error(*std::exchange(failure_, std::nullopt));
    throw_if_stopped();
  });
}

std::optional<Step> Exchange::next_step() {
  const Task& task = blocks_->task();
  while (true) {
    a_.release(next_);
    b_.release(next_);
    if (next_ == schedule_->size()) return {};
    const Index index = next_++;
    const Panel panel = (*schedule_)[index];
    const ScopedTimer timer(attempt_->seconds[Phase::wait]);
    if (!await([&] { return a_.holds(index) && b_.holds(index) && c_.holds(panel.tile); }))
      return {};
    if (panel.c.empty()) continue;

    // A back end counts k from the rank's own first step.
    const Index first = task.depth.begin;
    const ConstPatch a = a_.patch(index);
    Step step{a.at({panel.c.rows, a.box.columns}),
              b_.patch(index).at(panel.b()),
              blocks_->c().at(panel.c),
              panel.depth.shifted(-first),
              first > 0,
              task.depth.size(),
              a.box.columns.shifted(-first)};
    step.update = blocks_->update(panel.c);
    if (step.last()) step.done = [this, tile = panel.tile] { c_.hand_on(tile); };
    return step;
  }
}

bool Exchange::wanted() const {
  return !failure_ && !stop_requested() && !vote_->stopped();
}

bool Exchange::advance() {
  if (!wanted()) return false;
  const Index handled = parcels_handled();
  const Index preempted = plan_.networked ? platform::preemptions() : 0;
  try {
    comm::throw_if_damaged();
    c_.out.advance();
    c_.in.advance();
    a_.advance();
    b_.advance();
    vote_->advance(StopVote::working);
  } catch (...) {
    failure_ = current_error();
  }
  const bool crowded =
      plan_.networked && parcels_handled() == handled && platform::preemptions() != preempted;
  next_poll_ = now() + (crowded ? crowded_interval_seconds : poll_interval_seconds);
  return wanted();
}

Index Exchange::parcels_handled() const {
  Index parcels = 0;
  for (const Conveyor* each : conveyors_) parcels += each->handled();
  return parcels;
}

bool Exchange::await(const std::function<bool()>& ready) {
  // A long wait sleeps more and more, so each parcel that passes starts a new one.
  while (poll() && !ready()) {
    const Index before = parcels_handled();
    comm::poll_until([&] {
      if (const double rest = next_poll_ - now(); rest > poll_interval_seconds) sleep_seconds(rest);
      return !advance() || ready() || parcels_handled() != before;
    });
  }
  return wanted();
}

void Exchange::close() {
  comm::poll_until([&] {
    vote_->advance(wanted() ? StopVote::done : StopVote::stop);
    return vote_->decided();
  });
  if (!vote_->stopped()) return;

  // Nobody sends any more. What is on its way is taken in, until a second vote says that all sends
  // have ended. The receives that are left then have no sender.
  StopVote emptied(wire_.ranks());
  comm::poll_until([&] {
    wire_.discard_one();
    if (std::ranges::all_of(conveyors_, &Conveyor::all_sent)) emptied.advance(StopVote::done);
    return emptied.decided();
  });
  for (Conveyor* each : conveyors_) each->cancel();
}

}  // namespace rowgemm
