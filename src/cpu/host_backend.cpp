#include "cpu/host_backend.hpp"

#include "platform/clock.hpp"

namespace rowgemm::cpu {

namespace {

/// Rows get one cache line more than they need, so that they fall into different cache sets.
Index chain_stride(Index columns) {
  return round_up(columns, 16) + 16;
}

}  // namespace

Lease HostBackend::reserve(const Workload& workload) {
  const Index bytes =
      workload.tile.m * chain_stride(workload.tile.n) * element_bytes(workload.precision);
  if (workload.updates && bytes > chains_.size()) {
    chains_ = {};
    chains_ = HostBuffer(bytes);
  }
  return {};
}

void HostBackend::submit(const Step& step, const Poll& poll) {
  {
    const ScopedTimer timer(work_.compute_seconds);
    View chains = step.c;
    if (step.update && !step.update->overwrites()) {
      chains.data = chains_.data();
      chains.stride = chain_stride(chains.columns);
    }
    const bool accumulate = step.accumulate || !step.first();
    if (step.update && step.last()) {
      conclude(step.a_in(step.depth), step.b, chains, accumulate, *step.update, poll);
    } else {
      compute(step.a_in(step.depth), step.b, chains, accumulate, poll);
    }
  }
  if (step.done) step.done();
}

std::shared_ptr<std::byte> HostBackend::allocate(Index bytes) {
  const auto buffer = std::make_shared<HostBuffer>(bytes);
  return {buffer, buffer->data()};
}

}  // namespace rowgemm::cpu
