#include "cuda/pipeline.hpp"

#include <climits>

#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm::cuda {
namespace {

Index slab_depth_for(const Workload& workload) {
  return fitting_slab_depth(workload.tile, workload.tiles, workload.device_bytes,
                            workload.precision);
}

/// Whether the kernels can work on a caller's matrix where it lies. It has no padding for them.
bool suits_kernels(ConstView matrix) {
  const Index alignment = device_bytes(1, 1, matrix.precision);
  const Index all =
      reinterpret_cast<std::intptr_t>(matrix.data) | matrix.stride_bytes() | matrix.row_bytes();
  return matrix.precision == stored_as(matrix.precision) && all % alignment == 0 &&
         std::max(matrix.rows, matrix.stride) <= INT_MAX / 16 && is_on_device(matrix.data);
}

}  // namespace

Pipeline::Pipeline(Engines& engines, const Workload& workload)
    : engines_(engines),
      workload_(workload),
      slab_depth_(slab_depth_for(workload)),
      tiles_(std::min<Index>(workload.tiles, 2)) {
  const Shape largest = workload.tile;
  if (slab_depth_ == 0) {
    throw Error(Verdict::error, formatted("the plan's {}×{} tile does not fit in {} of GPU memory",
                                          largest.m, largest.n, bytes_text(workload.device_bytes)));
  }
  engines_.link.reserve();
  for (Tile& each : tiles_) each.c = DeviceMatrix(largest.m, largest.n, workload.precision);
  for (Slot& each : slots_) {
    each.a = DeviceMatrix(largest.m, slab_depth_, workload.precision);
    each.b = DeviceMatrix(slab_depth_, largest.n, workload.precision);
  }
  if (Emulator* emulator = engines_.emulator_for(workload.precision)) {
    emulator->reserve({largest.m, largest.n, std::min(largest.k, slab_depth_)},
                      workload.device_bytes -
                          matrix_bytes(largest, workload.tiles, slab_depth_, workload.precision));
  }
  // A kernel is loaded when it is first started, which should not count as multiplying.
  prepare(slot().a.corner(1, 1), engines_.compute);
  engines_.kernel->enqueue(engines_.launch(slot().a.corner(largest.m, 1),
                                           slot().b.corner(1, largest.n), tile().c.view(), false));
  check(cudaStreamSynchronize(engines_.compute), "starting the first kernel");
}

std::optional<Workload> Pipeline::outgrown_by(const Workload& next) const {
  if (next.precision != workload_.precision) return next;
  const auto [m, n, k] = workload_.tile;
  Workload both = next;
  both.tile = {std::max(m, next.tile.m), std::max(n, next.tile.n), std::max(k, next.tile.k)};
  both.tiles = std::max(workload_.tiles, next.tiles);
  const Index depth = slab_depth_for(next);
  if (both.tile.m == m && both.tile.n == n && slab_depth_ >= depth &&
      std::ssize(tiles_) >= std::min<Index>(next.tiles, 2)) {
    return {};
  }
  return slab_depth_for(both) >= depth ? both : next;
}

void Pipeline::open_tile(const Step& step, const Poll& poll) {
  Link& link = engines_.link;
  link.await([&] { return link.downloaded(tile().download_ticket); }, poll);
  if (step.accumulate) link.upload(step.c, tile().c.corner(step.c.rows, step.c.columns), poll);
  slabs_ = cut_slabs(step.k, slab_depth_, tiles_done_ == 0, step.c.precision);
  next_slab_ = 0;
  a_uploaded_ = 0;
}

void Pipeline::submit(const Step& step, const Poll& poll) {
  if (abandoned_) return;
  if (step.first()) open_tile(step, poll);
  if (step.first() && step.last() && suits_kernels(step.a) && suits_kernels(step.b)) {
    engines_.compute_timer.start(engines_.compute);
    return extend(step, step.a, step.b, step.depth, poll);
  }
  Link& link = engines_.link;
  for (Index depth = step.depth.begin; depth < step.depth.end;) {
    const Range slab = slabs_[next_slab_];
    if (depth == slab.begin) {
      abandoned_ = !link.await([&] { return slot().multiplied.done(); }, poll);
      if (abandoned_) break;
    }
    if (const Range ahead = overlap({a_uploaded_, slab.end}, step.a_depth); !ahead.empty()) {
      link.upload(step.a_in(ahead),
                  slot().a.view().block({{0, step.a.rows}, ahead.shifted(-slab.begin)}), poll);
      a_uploaded_ = ahead.end;
    }
    const Range part = overlap(slab, step.depth);
    link.upload(step.b.row_block(part.shifted(-step.depth.begin)),
                slot().b.view().block({part.shifted(-slab.begin), {0, step.b.columns}}), poll);
    depth = part.end;
    if (depth == slab.end) multiply_slab(step, slab, poll);
  }
  link.await([&] { return link.upload_stream().idle(); }, poll);
}

void Pipeline::multiply_slab(const Step& step, Range slab, const Poll& poll) {
  slot().uploaded.record(engines_.link.upload_stream());
  engines_.compute.wait_for(slot().uploaded);
  const View a = slot().a.corner(step.c.rows, slab.size());
  const View b = slot().b.corner(slab.size(), step.c.columns);
  engines_.compute_timer.start(engines_.compute);
  prepare(a, engines_.compute);
  prepare(b, engines_.compute);
  extend(step, a, b, slab, poll);
  slot().multiplied.record(engines_.compute);
  ++slabs_done_;
  ++next_slab_;
}

void Pipeline::extend(const Step& step, ConstView a, ConstView b, Range depth, const Poll& poll) {
  const bool last = depth.end == step.k;
  const bool in_place = !step.update && !step.accumulate && suits_kernels(step.c);
  const bool updated_here = step.update && is_on_device(step.update->c.data);
  const View c = in_place ? step.c : tile().c.corner(step.c.rows, step.c.columns);
  const Finished download = [&](const Box& box) {
    tile().download_ticket =
        engines_.link.download(c.block(box), step.c.block(box), engines_.compute,
                               step.update ? std::optional(step.update->block(box)) : std::nullopt);
  };
  engines_.multiply(engines_.launch(a, b, c, step.accumulate || depth.begin > 0, depth.begin), poll,
                    last && !in_place && !updated_here ? download : Finished{});
  if (last && updated_here) {
    launch_update(*step.update, c, engines_.compute);
    check(cudaGetLastError(), "starting a kernel");
  }
  engines_.compute_timer.stop(engines_.compute);
  if (last) ++tiles_done_;
  if (last && step.done) engines_.link.after_downloads(step.done);
}

void Pipeline::restart() {
  tiles_done_ = 0;
  abandoned_ = false;
}

}  // namespace rowgemm::cuda
