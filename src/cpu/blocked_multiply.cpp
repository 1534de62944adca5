// The loops, from the outside in:
//
//   slabs     rows × depth of A, packed by all threads together
//   blocks    depth × columns of B, which a thread packs into its own L2
//   strips    a register tile's rows of the slab, which stay in L1
//   tiles     along the strip, so that C is walked in the order in which it is stored
//
// Threads claim blocks, and the strips of a block one by one. When no block is left they join the
// one with the most strips to go, so a slow core, or one that is serving MPI, holds nobody up.

#include "cpu/blocked_multiply.hpp"

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "core/first_failure.hpp"
#include "core/float_environment.hpp"
#include "core/narrowing.hpp"

namespace rowgemm::cpu {
namespace {

/// Packing a block again costs about as much as multiplying this many rows by it.
constexpr Index rows_worth_joining = 96;
/// Less than this is done before another thread has woken up.
constexpr double flops_per_thread = 2e6;

struct alignas(64) Counter {
  std::atomic<Index> next = 0;
};

template <class T>
class Team {
 public:
  Team(const MicroKernel<T>& kernel, CacheBudget budget, int threads, ConstView a, ConstView b,
       View c)
      : kernel_(kernel), a_(a), b_(b), c_(c) {
    const Index layers = divide_up(a.columns, kernel.depth);
    layer_depth_ = std::min<Index>(kernel.depth, round_up(divide_up(a.columns, layers), 8));
    const Index slab_strips = std::max<Index>(1, budget.a_bytes / (strip_entries() * element));
    slabs_ = divide_up(c.rows, slab_strips * kernel.rows);

    const Index tile_columns = divide_up(c.columns, kernel.columns);
    const Index block_tiles = budget.b_bytes / (layer_depth_ * kernel.columns * element);
    blocks_ = divide_up(tile_columns, std::max<Index>(1, block_tiles));
    // An equal number of blocks each saves joining, as long as they stay wide enough to repay
    // fetching a strip.
    const Index even_blocks = round_up(blocks_, threads);
    if (tile_columns / even_blocks >= 4) blocks_ = even_blocks;
    next_strip_ = std::vector<Counter>(blocks_);
  }

  /// Every thread calls this, with the shared `packed_a` and its own `packed_b`.
  void run(T* packed_a, T* packed_b, bool accumulate, const Poll& poll) {
    for (Index slab = 0; slab < slabs_; ++slab) {
      const Range rows = part_of({0, c_.rows}, slabs_, slab, kernel_.rows);
      for (Index p = 0; p < a_.columns; p += layer_depth_) {
        const Layer layer{rows,
                          {p, std::min(a_.columns, p + layer_depth_)},
                          packed_a,
                          packed_b,
                          accumulate || p > 0};
        pack_a(layer);
        for (Index block = claim_block(layer); block >= 0; block = claim_block(layer)) {
          multiply_block(layer, block, poll);
        }
#pragma omp barrier
        // Only a thread inside multiply_block sets this, and none gets there again before all have
        // passed the barrier in pack_a.
        if (cancelled_) return;
      }
    }
  }

  void rethrow() const {
    failure_.rethrow();
  }

 private:
  static constexpr Index element = sizeof(T);

  struct Layer {
    Range rows;
    Range depth;
    T* packed_a;
    T* packed_b;
    bool accumulate;
  };

  Index strip_entries() const {
    return Index{kernel_.rows} * kernel_.a_stride;
  }
  Index strips(const Layer& layer) const {
    return divide_up(layer.rows.size(), kernel_.rows);
  }

  void round_packed([[maybe_unused]] T* entries, [[maybe_unused]] Index count) const {
    if constexpr (std::is_same_v<T, float>) {
      if (is_narrow(c_.precision)) narrow(c_.precision, entries, count, entries);
    }
  }

  void pack_a(const Layer& layer) {
#pragma omp single nowait
    {
      next_block_ = 0;
      for (Counter& counter : next_strip_) counter.next = 0;
    }
#pragma omp for schedule(dynamic, 32)
    for (Index i = 0; i < strips(layer) * kernel_.rows; ++i) {
      T* to = layer.packed_a + i * kernel_.a_stride;
      if (i + 2 < layer.rows.size()) {
        const T* ahead = a_.row<T>(layer.rows.begin + i + 2) + layer.depth.begin;
        for (Index p = 0; p < layer.depth.size(); p += 64 / element) {
          __builtin_prefetch(ahead + p, 0, 2);
        }
      }
      if (i < layer.rows.size()) {
        std::copy_n(a_.row<T>(layer.rows.begin + i) + layer.depth.begin, layer.depth.size(), to);
        round_packed(to, layer.depth.size());
      } else {
        std::fill_n(to, layer.depth.size(), T{0});
      }
    }
  }

  /// A block to work on, or -1.
  Index claim_block(const Layer& layer) {
    if (cancelled_) return -1;
    if (const Index block = next_block_++; block < blocks_) return block;
    Index best = -1;
    Index most_left = rows_worth_joining / kernel_.rows;
    // Threads start their search at different blocks, so that ties spread them out.
    for (Index i = 0; i < blocks_; ++i) {
      const Index block = (i + omp_get_thread_num()) % blocks_;
      const Index left = strips(layer) - next_strip_[block].next;
      if (left > most_left) {
        best = block;
        most_left = left;
      }
    }
    return best;
  }

  void multiply_block(const Layer& layer, Index block, const Poll& poll) {
    const Range columns = part_of({0, c_.columns}, blocks_, block, kernel_.columns);
    kernel_.pack_b(b_.row<T>(layer.depth.begin) + columns.begin, b_.stride, layer.depth.size(),
                   columns.size(), layer.packed_b);
    round_packed(layer.packed_b, layer.depth.size() * round_up(columns.size(), kernel_.columns));
    std::atomic<Index>& next = next_strip_[block].next;
    // A strip is claimed one ahead, so that it can be prefetched.
    for (Index strip = next++; strip < strips(layer) && !cancelled_;) {
      const Index following = next++;
      multiply_strip(layer, columns, strip, std::min(following, strips(layer) - 1));
      strip = following;
      if (omp_get_thread_num() == 0) serve(poll);
    }
  }

  void serve(const Poll& poll) {
    bool wanted = false;
    failure_.attempt([&] { wanted = poll(); });
    if (!wanted) cancelled_ = true;
  }

  void multiply_strip(const Layer& layer, Range columns, Index strip, Index following) {
    const Index row = layer.rows.begin + strip * kernel_.rows;
    const Index height = std::min<Index>(kernel_.rows, layer.rows.end - row);
    const T* following_a = layer.packed_a + following * strip_entries();
    const T* following_c = c_.row<T>(layer.rows.begin + following * kernel_.rows) + columns.begin;
    MicroTask<T> task{layer.packed_a + strip * strip_entries(),
                      layer.packed_b,
                      nullptr,
                      c_.stride,
                      layer.depth.size(),
                      layer.accumulate,
                      nullptr,
                      following_a};
    for (Index column = columns.begin; column < columns.end; column += kernel_.columns) {
      const Index width = std::min<Index>(kernel_.columns, columns.end - column);
      task.c = c_.row<T>(row) + column;
      task.next_c = column + width < columns.end ? task.c + width : following_c;
      if (height == kernel_.rows && width == kernel_.columns) {
        kernel_.multiply(task);
      } else {
        multiply_edge(task, height, width);
      }
      task.b += task.depth * kernel_.columns;
      task.next_a =
          std::min(task.next_a + task.depth / 8 * (64 / element), following_a + strip_entries());
    }
  }

  /// A tile that sticks out of C goes through a whole one on the stack.
  void multiply_edge(MicroTask<T> task, Index height, Index width) const {
    alignas(64) std::array<T, largest_tile_entries> tile{};
    T* const c = task.c;
    for (Index i = 0; task.accumulate && i < height; ++i) {
      std::copy_n(c + i * c_.stride, width, &tile[i * kernel_.columns]);
    }
    for (Index i = 0; i < height; ++i) {
      for (Index j = 0; j < kernel_.columns; j += 64 / element) {
        __builtin_prefetch(task.next_c + i * c_.stride + j, 0, 2);
      }
    }
    task.next_c = task.c = tile.data();
    task.c_stride = kernel_.columns;
    kernel_.multiply(task);
    for (Index i = 0; i < height; ++i) {
      std::copy_n(&tile[i * kernel_.columns], width, c + i * c_.stride);
    }
  }

  const MicroKernel<T>& kernel_;
  ConstView a_;
  ConstView b_;
  View c_;
  Index layer_depth_;
  Index slabs_;
  Index blocks_;
  std::vector<Counter> next_strip_;
  FirstFailure failure_;
  std::atomic<bool> cancelled_ = false;
  alignas(64) std::atomic<Index> next_block_ = 0;
};

/// Room for the budget, or for one strip or tile where the budget is smaller, and for prefetches
/// past the end.
Index padded(Index bytes) {
  return round_up(bytes + 128 * kib, 4 * kib);
}

}  // namespace

CacheBudget host_cache_budget() {
  const Index l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  // At most half of L2: A and C pass through it too, and a sibling thread may share it.
  return {12 * mib, std::clamp(l2_bytes / 2, 256 * kib, 768 * kib)};
}

BlockedMultiply::BlockedMultiply(const InstructionSet& kernels, int threads, CacheBudget budget)
    : kernels_(kernels),
      threads_(threads),
      budget_(budget),
      workspace_(padded(budget.a_bytes) + threads * padded(budget.b_bytes)) {}

void BlockedMultiply::operator()(ConstView a, ConstView b, View c, bool accumulate,
                                 const Poll& poll) {
  if (c.empty() || a.empty()) return;
  const double worth = Shape{c.rows, c.columns, a.columns}.flops() / flops_per_thread;
  const int threads = static_cast<int>(std::clamp<double>(worth, 1, threads_));
  const auto multiply = [&]<class T>(const MicroKernel<T>& kernel) {
    Team<T> team(kernel, budget_, threads, a, b, c);
#pragma omp parallel num_threads(threads)
    {
      const DefaultFloatEnvironment environment;
      std::byte* packed_b = workspace_.data() + padded(budget_.a_bytes) +
                            omp_get_thread_num() * padded(budget_.b_bytes);
      team.run(reinterpret_cast<T*>(workspace_.data()), reinterpret_cast<T*>(packed_b), accumulate,
               poll);
    }
    team.rethrow();
  };
  if (stored_as(c.precision) == Precision::fp64) {
    multiply(kernels_.fp64);
  } else {
    multiply(kernels_.fp32);
  }
}

}  // namespace rowgemm::cpu
