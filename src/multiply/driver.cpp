// The algorithm. Each rank keeps a block of C, and owns a strip of A and a strip of B. The panels
// of A and B that its block needs pass by in order of k, and each pair extends every entry's FMA
// chain. With row blocks, a rank owns all of A that it needs, and only B moves.

#include "multiply/driver.hpp"

namespace rowgemm {

Lease multiply(Product& product, Backend& backend, Attempt& attempt, const Progress& progress) {
  const comm::Communicator& world = product.world;
  const Plan& plan = product.plan;
  Blocks& blocks = product.blocks;
  Exchange& exchange = product.exchange;
  const Workload workload{
      plan.precision, plan.largest_tile(world.rank()), plan.tiling.tiles(), product.device_bytes,
      false,          blocks.keeps_chains(),           product.expanded_b};
  Lease workspace;
  world.together(
      [&] { workspace = workload.tile.flops() > 0 ? backend.reserve(workload) : Lease{}; });

  // A product that fits in the hosts' memory has a single pass.
  for (Index pass = 0; pass < plan.passes(); ++pass) {
    // Deal: every rank reads the strips of A and B that the plan gives it.
    blocks.read(plan.pass(pass), attempt);

    exchange.run(blocks, backend.traits(plan.precision).wants_whole_depth, attempt, [&] {
      const InPhase clock(attempt.seconds, Phase::multiply);
      // Move: the next panels come from their owners while these are being multiplied.
      while (const std::optional<Step> step = exchange.next_step()) {
        // Multiply: C += (panel of A) · (panel of B), on this rank's GPU or cores.
        backend.submit(*step, exchange.poll);
        progress((real(pass) + exchange.progress()) / real(plan.passes()));
      }
      attempt.add(backend.finish(exchange.poll));
    });

    // Verify and write: each rank checks and stores its own block, so C is never gathered.
    blocks.verify(attempt);
    blocks.write(attempt);
  }
  return workspace;
}

}  // namespace rowgemm
