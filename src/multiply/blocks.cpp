#include "multiply/blocks.hpp"

#include <limits>

#include "model/bits/checksum.hpp"
#include "model/complex.hpp"

namespace rowgemm {

void Attempt::add(const Work& work) {
  seconds[Phase::compute] += work.compute_seconds;
  seconds[Phase::upload] += work.upload_seconds;
  seconds[Phase::download] += work.download_seconds;
  grid = work.grid;
  for (const Route& route : work.routes) add_route(routes, route);
}

Blocks::Blocks(const comm::Communicator& world, const Plan& plan, const Operands& operands)
    : world_(world), plan_(plan), operands_(&operands) {
  const Shape task = plan.largest_task(world.rank());
  const Grid busy = plan.busy_groups();
  world.together([&] {
    a_ = HostMatrix(divide_up(task.m, busy.columns), task.k, plan.precision);
    b_ = HostMatrix(task.k, round_up(divide_up(task.n, busy.rows), parts_of(plan.complex)),
                    plan.precision);
    c_ = HostMatrix(task.m, task.n, plan.precision);
  });
}

void Blocks::read(const Pass& pass, Attempt& attempt) {
  pass_ = pass;
  const Task last = std::exchange(task_, plan_.task(world_.rank(), pass));
  if (in_place_ && !attempt.checksummed) return;
  const auto take = [&](Source& source, const HostMatrix& matrix, const Box& held,
                        const Box& wanted) {
    if (held == wanted || wanted.empty()) return;
    const InPhase phase(attempt.seconds, Phase::read);
    source.read(wanted, shaped(matrix, wanted));
  };
  world_.together([&] {
    if (!in_place_) {
      take(operands_->a, a_, last.a, task_.a);
      take(operands_->b, b_, last.b, task_.b);
    }
    // An entry that the multiply leaves out must not pass for the last one's.
    if (pass.depth_part == 0) fill(c().view, std::numeric_limits<double>::quiet_NaN());
  });
  if (!in_place_ && operands_->after_read) operands_->after_read(pass);
  world_.barrier();  // The ranks' clocks then start together.
}

std::optional<Update> Blocks::update(const Box& tile) const {
  if (!in_place_ || !in_place_->update) return {};
  return in_place_->update->block(
      {tile.rows.shifted(-task_.c.rows.begin), tile.columns.shifted(-task_.c.columns.begin)});
}

void Blocks::verify(Attempt& attempt) {
  if (!attempt.checksummed) return;
  const InPhase phase(attempt.seconds, Phase::verify);
  if (attempt.verifier != nullptr) attempt.verifier->verify(pass_, a().view, b().view, c().view);
  const bool leaves = task_.finishes || task_.to >= 0;
  attempt.trail.push_back(leaves ? checksum(task_.c, c().view) : 0);
  if (task_.finishes) attempt.checksum += attempt.trail.back();
}

void Blocks::write(Attempt& attempt) {
  if (in_place_ || pass_.depth_part + 1 < plan_.depth_parts || !attempt.store) return;
  const InPhase phase(attempt.seconds, Phase::write);
  if (operands_->a_copy != nullptr) operands_->a_copy->write(task_.a, a().view);
  if (operands_->b_copy != nullptr) operands_->b_copy->write(task_.b, b().view);
  if (operands_->c != nullptr) operands_->c->write(task_.finishes ? task_.c : Box{}, c().view);
}

}  // namespace rowgemm
