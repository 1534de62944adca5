#include "plan/cuts.hpp"

#include <algorithm>

#include "model/device_layout.hpp"
#include "model/text.hpp"
#include "plan/schedule.hpp"

namespace rowgemm {
namespace {

/// No side of a pass or a tile is cut below this.
constexpr Index shortest_side = 32;
/// Wider tiles gain nothing, and would make panels large.
constexpr Index widest_tile = 16384;
/// Kernels count a tile's rows and columns in 32 bits.
constexpr Index longest_tile = Index{1} << 24;
constexpr Index panel_target_bytes = 16 * mib;

void cut_further(Index& parts) {
  parts += std::max<Index>(1, parts / 8);
}

class Cutter {
 public:
  Cutter(Plan& plan, const PlanRequest& request, std::span<const Capacity> ranks)
      : plan_(plan), request_(request), ranks_(ranks), least_(plan.tiling) {}

  std::optional<Shortage> cut() {
    for (choose_panels(); !request_.layout && cut_for_host();) choose_panels();
    for (int rank = 0; rank < std::ssize(ranks_) && !shortage_; ++rank) {
      if (plan_.largest_task(rank).m == 0 || ranks_[rank].device_bytes == 0) continue;
      if (!request_.resident) {
        cut_for_device(rank);
      } else if (resident_bytes(rank) > static_cast<double>(ranks_[rank].device_bytes)) {
        shortage_ = {rank, resident_bytes(rank), ranks_[rank].device_bytes, "GPU memory",
                     "use a smaller size, or leave out --resident"};
      }
    }
    return shortage_;
  }

 private:
  void choose_panels() {
    const Grid busy = plan_.busy_groups();
    const Shape task{divide_up(plan_.shape.m, busy.rows * plan_.row_parts),
                     divide_up(plan_.shape.n, busy.columns * plan_.column_parts),
                     divide_up(plan_.shape.k, busy.depth * plan_.depth_parts)};
    Tiling& tiling = plan_.tiling = least_;
    // Where A travels, each further tile of columns would send it again.
    if (busy.columns == 1 && !request_.resident) {
      tiling.column_tiles = std::max(tiling.column_tiles, divide_up(task.n, widest_tile));
    }
    const Index widest = std::max(divide_up(task.n, tiling.column_tiles),
                                  busy.columns > 1 ? divide_up(task.m, tiling.row_tiles) : 0);
    const Index step_bytes = widest * element_bytes(plan_.precision);
    // Panels are whole layers of the CPU kernels, where nothing speaks against it.
    const Index layer = layer_depth(plan_.precision);
    Index depth = std::clamp<Index>(panel_target_bytes / step_bytes / layer, 1, 8) * layer;
    // Nothing hides the multiplying of the last panel, so a network needs several.
    if (plan_.networked && busy.rows * busy.columns > 1) {
      depth = std::min(depth, std::max<Index>(128, round_up(divide_up(task.k, 8), 32)));
    }
    // The ring must not outweigh the operands of a pass.
    if (plan_.passes() > 1) depth = std::min(depth, std::max<Index>(8, task.k / ring_slots));
    if (request_.panel_depth > 0) depth = request_.panel_depth;
    tiling.panel_depth =
        std::max<Index>(1, std::min(depth, largest_transfer_bytes / 2 / step_bytes));
  }

  /// Cuts the longest side of the first task that does not fit. Returns whether it did so.
  bool cut_for_host() {
    for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
      const Capacity& capacity = ranks_[rank];
      const Shape task = plan_.largest_task(rank);
      const bool host_is_device = request_.resident && capacity.device_bytes == 0 && task.m > 0;
      const double needed = plan_.host_bytes(rank) + (host_is_device ? resident_bytes(rank) : 0);
      if (needed <= static_cast<double>(capacity.host_bytes)) continue;

      // Every depth group must keep some of each part of k.
      const Index depth = task.k >= 4 * sum_grain(plan_.precision) ? task.k : 0;
      const Index longest = std::max({task.m, task.n, depth});
      if (request_.one_pass || longest <= shortest_side) {
        shortage_ = {
            rank, needed, capacity.host_bytes, "host memory",
            request_.one_pass ? "use more nodes or a smaller size" : "raise --host-memory"};
        return false;
      }
      // Cutting k costs the least, since nothing is read twice for it.
      cut_further(depth == longest    ? plan_.depth_parts
                  : task.n == longest ? plan_.column_parts
                                      : plan_.row_parts);
      return true;
    }
    return false;
  }

  void cut_for_device(int rank) {
    const Index available = ranks_[rank].device_bytes;
    while (true) {
      const Shape tile = plan_.largest_tile(rank);
      const Index longest = std::max(tile.m, tile.n);
      // Shallower slabs would spend their time on loading and storing C.
      Index wanted = std::min<Index>(longest / 6 + 1, 2048);
      if (plan_.precision == Precision::fp64_emulated) wanted += wanted / 2;
      const Index depth = round_up(std::min(tile.k, wanted), slab_grain(plan_.precision));
      const Index needed = pipeline_bytes(tile, plan_.tiling.tiles(), depth, plan_.precision);
      if (needed <= available && longest <= longest_tile) return;
      if (longest <= shortest_side) {
        shortage_ = {rank, static_cast<double>(needed), available, "GPU memory",
                     "raise --device-memory"};
        return;
      }
      // Each cut of the rows sends B again, so columns are cut by preference. But where only A
      // crosses the network, rows are cut for as long as they hide the upload of B.
      const bool spare_a = plan_.networked && plan_.grid.rows == 1 && plan_.grid.columns > 1;
      const bool columns =
          tile.n > shortest_side && 3 * tile.n >= 2 * tile.m && !(spare_a && tile.m > 6144);
      cut_further(columns ? plan_.tiling.column_tiles : plan_.tiling.row_tiles);
    }
  }

  double resident_bytes(int rank) const {
    const auto padded = [&](Index rows, Index columns) {
      return static_cast<double>(rows) *
             static_cast<double>(device_bytes(1, columns, plan_.precision));
    };
    const auto [m, n, k] = plan_.largest_task(rank);
    return padded(m, k) + padded(k, n) + padded(m, n);
  }

  Plan& plan_;
  const PlanRequest& request_;
  std::span<const Capacity> ranks_;
  Tiling least_;
  std::optional<Shortage> shortage_;
};

}  // namespace

Error Shortage::error() const {
  return {Verdict::invalid,
          formatted("rank {} needs {} of {} ({:.0f} bytes) but has {} available ({} bytes): {}",
                    rank, bytes_text(needed_bytes), memory, needed_bytes,
                    bytes_text(available_bytes), available_bytes, cure),
          "memory"};
}

std::optional<Shortage> cut_to_fit(Plan& plan, const PlanRequest& request,
                                   std::span<const Capacity> ranks) {
  return Cutter(plan, request, ranks).cut();
}

}  // namespace rowgemm
