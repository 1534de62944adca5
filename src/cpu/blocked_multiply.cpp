#include "cpu/blocked_multiply.hpp"

#include <unistd.h>

#include "cpu/cells.hpp"
#include "cpu/team.hpp"
#include "model/bits/float_environment.hpp"

namespace rowgemm::cpu {
namespace {

/// A thread is only woken for this much work, since less would be done before it had started.
constexpr double flops_per_thread = 2e6;

/// Adds room to a buffer for prefetches past its end, and for one whole strip or tile where the
/// budget is smaller than that.
Index padded(Index bytes) {
  return round_up(bytes + 128 * kib, 4 * kib);
}

/// Each thread's own workspace holds a packed block of B and then a packed strip of A.
Index thread_bytes(CacheBudget budget) {
  return padded(budget.b_bytes) + largest_strip_bytes;
}

/// Whether to give each thread one fixed cell of C (cells.hpp) instead of sharing the work out as
/// it goes (team.hpp). With fixed cells all threads wait for the slowest core, which cost up to 18%
/// at size 512 on 16 virtual cores. So they serve only the shapes that a team does badly.
template <class T>
bool suits_cells(const PackedProduct<T>& product, int threads, CacheBudget budget) {
  const View c = product.c;
  // A slab of A would be packed to be read only once, or a few times.
  if (c.columns <= 4 * product.kernel.columns) return true;
  // A single layer reads A only once for each wide block.
  if (threads == 1) return product.layers() == 1 || c.rows * c.row_bytes() <= budget.cell_bytes;
  // In a team, some threads would find no block of their own, and none with enough rows to share.
  return c.rows <= 2 * rows_worth_joining && product.blocks(c.columns) < threads;
}

}  // namespace

CacheBudget host_cache_budget(bool one_thread) {
  const Index l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  // At most half of L2: A and C pass through it too, and a sibling thread may share it.
  const Index b_bytes = std::clamp(l2_bytes / 2, 256 * kib, one_thread ? mib : 768 * kib);
  // B is packed again for each slab of A, and this one holds 4096 rows.
  return {13 * mib, b_bytes, std::min(16 * b_bytes, 8 * mib)};
}

BlockedMultiply::BlockedMultiply(const InstructionSet& kernels, int threads, CacheBudget budget)
    : kernels_(kernels),
      threads_(threads),
      budget_(budget),
      workspace_(padded(budget.a_bytes) + threads * thread_bytes(budget)) {}

template <class T>
void BlockedMultiply::run(PackedProduct<T>& product) {
  const View c = product.c;
  const double worth = Shape{c.rows, c.columns, product.a.columns}.flops() / flops_per_thread;
  const int threads = static_cast<int>(std::clamp<double>(worth, 1, threads_));
  const auto own = [&](Index offset) {
    return reinterpret_cast<T*>(workspace_.data() + padded(budget_.a_bytes) +
                                omp_get_thread_num() * thread_bytes(budget_) + offset);
  };
  if (suits_cells(product, threads, budget_)) {
    const CellGrid grid = choose_grid(product, threads);
#pragma omp parallel num_threads(threads)
    {
      const DefaultFloatEnvironment environment;
#pragma omp for schedule(static, 1) nowait
      for (Index cell = 0; cell < grid.size(); ++cell)
        multiply_cell(product, grid, cell, own(padded(budget_.b_bytes)), own(0));
    }
  } else {
    Team<T> team(product, budget_.a_bytes, threads);
#pragma omp parallel num_threads(threads)
    {
      const DefaultFloatEnvironment environment;
      team.run(reinterpret_cast<T*>(workspace_.data()), own(0));
    }
  }
  product.rethrow();
}

void BlockedMultiply::operator()(ConstView a, ConstView b, View c, bool accumulate,
                                 const Poll& poll, const Update* update) {
  if (c.empty() || a.empty()) return;
  const auto multiply = [&]<class T>(const MicroKernel<T>& kernel) {
    // A register tile of odd height would part the two rows of a complex entry.
    const bool apart = update != nullptr && update->pairs == Pairs::stacked && kernel.rows % 2 != 0;
    PackedProduct<T> product(kernel, budget_.b_bytes, a, b, c, accumulate, apart ? nullptr : update,
                             poll);
    run(product);
    if (apart) apply_update(*update, c);
  };
  if (stored_as(c.precision) == Precision::fp64) {
    multiply(kernels_.fp64);
  } else {
    multiply(kernels_.fp32);
  }
}

}  // namespace rowgemm::cpu
