#include "multiply/general_check.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace rowgemm {
namespace {

constexpr Index strip_target_bytes = 8 * mib;

/// Moves one load. Nothing in it is passed on, so after damage it can still be seen to its end.
void deliver(Conveyor& conveyor, const Conveyor::Load& load, std::optional<Error>& damage) {
  conveyor.start(1, [&](Index) { return load; });
  comm::poll_until([&] {
    try {
      conveyor.advance();
    } catch (const Error& error) {
      if (error.finding().check != "transfer") throw;
      damage = error;
    }
    return conveyor.all_delivered() && conveyor.all_sent();
  });
}

}  // namespace

void check_chains(const Product& product, const Worker& worker, const Arrangement& arrangement,
                  const std::array<Holding, 2>& holdings, ConstView chains) {
  const comm::Communicator& world = product.world;
  const int rank = world.rank();
  Plan plan = product.plan;
  plan.tiling.row_tiles = plan.tiling.column_tiles = 1;
  const Task whole = plan.task(rank, plan.pass(0));
  const Index lines = world.max(std::max(whole.a.rows.size(), whole.b.columns.size()));
  plan.depth_parts =
      divide_up(plan.shape.k,
                std::max<Index>(64, strip_target_bytes / (lines * element_bytes(plan.precision))));

  const Index depth = plan.task(rank, plan.pass(0)).depth.size();
  HostMatrix a;
  HostMatrix b;
  world.together([&] {
    a = HostMatrix(whole.a.rows.size(), depth, plan.precision);
    b = HostMatrix(depth, whole.b.columns.size(), plan.precision);
  });
  Fetch left(plan, rank, arrangement.left, holdings[0]);
  Fetch right(plan, rank, arrangement.right, holdings[1]);
  Conveyor conveyor(product.wire, 'v');
  const Backend& backend = *worker.backend;
  Verifier verifier(
      product.wire, plan, 0,
      summation_of(backend, is_vendors(worker.placement.self.backend), plan.precision),
      backend.traits(plan.precision).tensor_core);
  std::optional<Error> damage;
  for (Index index = 0; index < plan.passes(); ++index) {
    const Task task = plan.task(rank, plan.pass(index));
    const Patch a_strip{task.a, a.reshaped(task.a.rows.size(), task.depth.size())};
    const Patch b_strip{task.b, b.reshaped(task.depth.size(), task.b.columns.size())};
    deliver(conveyor, left.load(0, a_strip), damage);
    deliver(conveyor, right.load(0, b_strip), damage);
    verifier.verify(plan.pass(index), a_strip.view, b_strip.view, chains);
  }
  world.together([&] {
    if (damage) throw Error(*damage);
  });
  world.together([&] {
    for (Finding finding : verifier.tally().findings()) {
      finding.message = formatted("kernel {}, with rows and columns numbered rank by rank: {}",
                                  backend.traits(plan.precision).kernel, finding.message);
      throw Error(finding);
    }
  });
}

}  // namespace rowgemm
