#include "multiply/worker.hpp"

#include "platform/clock.hpp"
#include "platform/host.hpp"
#include "platform/limits.hpp"

namespace rowgemm {
namespace {

/// This is kept back for MPI's buffers and the threads' stacks and scratch space.
constexpr Index host_margin_bytes = 24 * mib;
/// This is kept back for the driver, which needs memory of its own to load and start kernels.
constexpr Index device_margin_bytes = 512 * mib;

/// What `limit` leaves after `overhead`. If that is very little, matrices get a quarter of the
/// limit.
Index left_of(Index limit, Index overhead) {
  return std::max({limit - overhead, limit / 4, Index{1}});
}

}  // namespace

Worker::Worker(const comm::Communicator& ranks, Placement where, bool compare,
               const std::optional<Fault>& fault)
    : world(ranks), placement(std::move(where)) {
  world.together([&] {
    const double start = now();
    backend = make_backend(placement);
    placement.startup_seconds = placement.gpu ? placement.startup_seconds + now() - start : 0;
    if (compare) peer = make_peer(placement);
    if (fault && fault->rank == world.rank()) backend = with_fault(std::move(backend), fault->kind);
  });
  // Only now have all ranks that share a GPU taken their contexts out of it.
  world.together([&] {
    const PlacementOptions& options = placement.options;
    const Index workspace =
        backend->traits(Precision::fp64).host_bytes + host_margin_bytes + options.file_bytes;
    // Without a cap a twentieth stays free, for the page cache and for other processes.
    const Index free = placement.self.memory_bytes / 20 * 19 + placement.resident_bytes;
    const Index overhead = platform::resident_bytes() + workspace;
    host_bytes = std::max<Index>(0, free - overhead);
    if (const std::optional<Index> left = platform::address_space_left())
      host_bytes = std::clamp<Index>(*left - workspace, 0, host_bytes);
    if (options.host_bytes > 0)
      host_bytes = std::min(host_bytes, left_of(options.host_bytes, overhead));
    measure_device_memory();
  });
}

void Worker::measure_device_memory() {
  if (!placement.gpu) return;
  device_bytes = left_of(backend->free_bytes() / placement.gpu_users, device_margin_bytes);
  if (const Index cap = placement.options.device_bytes; cap > 0)
    device_bytes = std::min(device_bytes, cap);
}

}  // namespace rowgemm
