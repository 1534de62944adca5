#include "cpu/blocked_multiply.hpp"

#include <unistd.h>

#include "core/float_environment.hpp"
#include "cpu/cells.hpp"
#include "cpu/team.hpp"

namespace rowgemm::cpu {
namespace {

/// Less than this is done before another thread has woken up.
constexpr double flops_per_thread = 2e6;

/// Room for the budget, or for one strip or tile where the budget is smaller, and for prefetches
/// past the end.
Index padded(Index bytes) {
  return round_up(bytes + 128 * kib, 4 * kib);
}

/// A block, and then a strip.
Index thread_bytes(CacheBudget budget) {
  return padded(budget.b_bytes) + largest_strip_bytes;
}

}  // namespace

CacheBudget host_cache_budget() {
  const Index l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
  // At most half of L2: A and C pass through it too, and a sibling thread may share it.
  return {12 * mib, std::clamp(l2_bytes / 2, 256 * kib, 768 * kib), Index{384} * 384};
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
  // With so few columns, a slab of A would be packed only to be read once.
  const bool thin = c.columns <= 4 * product.kernel.columns;
  if (thin || c.rows * c.columns <= threads * budget_.cell_entries) {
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
                                 const Poll& poll) {
  if (c.empty() || a.empty()) return;
  const auto multiply = [&]<class T>(const MicroKernel<T>& kernel) {
    PackedProduct<T> product(kernel, budget_.b_bytes, a, b, c, accumulate, poll);
    run(product);
  };
  if (stored_as(c.precision) == Precision::fp64) {
    multiply(kernels_.fp64);
  } else {
    multiply(kernels_.fp32);
  }
}

}  // namespace rowgemm::cpu
