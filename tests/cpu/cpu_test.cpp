#include <omp.h>

#include <cfenv>
#include <iostream>
#include <set>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "cpu/backends.hpp"
#include "cpu/blocked_multiply.hpp"
#include "cpu/cells.hpp"
#include "cpu/instruction_sets.hpp"
#include "model/error.hpp"
#include "support/products.hpp"

namespace rowgemm::test {
namespace {

// Tiny caches, with each way of sharing the work.
constexpr cpu::CacheBudget shared_slabs{40 * kib, 16 * kib, 0};
constexpr cpu::CacheBudget own_cells{40 * kib, 16 * kib, gib};

TEST(CpuKernels, GiveTheBitsOfTheFmaLoopOnAnyThreadsAndCaches) {
  for (const Precision precision : all_precisions) {
    for (const Shape shape : shape_table(precision == stored_as(precision) ? 25 : 0)) {
      const HostMatrix a = generated(shape.m, shape.k, precision, Operand::a);
      const HostMatrix b = generated(shape.k, shape.n, precision, Operand::b);
      const HostMatrix expected = fma_loop(a.view(), b.view());
      for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
        for (const auto& [threads, budget] : {std::pair(1, own_cells), std::pair(3, shared_slabs),
                                              std::pair(4, cpu::host_cache_budget())}) {
          const HostMatrix c = poisoned(shape.m, shape.n, precision);
          cpu::BlockedMultiply multiply(*kernels, threads, budget);
          multiply(a.view(), b.view(), c.view(), false, keep_going);
          ASSERT_TRUE(same_bits(c.view(), expected.view()))
              << kernels->name << ' ' << label(shape, precision);
        }
      }
    }
  }
}

TEST(CpuKernels, ContinueChainsAndStayInsideTheirView) {
  for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
    for (const cpu::CacheBudget budget : {shared_slabs, own_cells}) {
      const HostMatrix a = generated(23, 90, Precision::fp64, Operand::a);
      const HostMatrix b = generated(90, 145, Precision::fp64, Operand::b);
      const Box inside{{2, 25}, {3, 148}};
      const HostMatrix expected = poisoned(30, 160, Precision::fp64);
      copy(fma_loop(a.view(), b.view()).view(), expected.view().block(inside));
      const HostMatrix c = poisoned(30, 160, Precision::fp64);
      cpu::BlockedMultiply multiply(*kernels, 1, budget);
      for (const Range depth : {Range{0, 37}, Range{37, 90}}) {
        multiply(a.view().column_block(depth), b.view().row_block(depth), c.view().block(inside),
                 depth.begin > 0, keep_going);
      }
      EXPECT_TRUE(same_bits(c.view(), expected.view())) << kernels->name;
    }
  }
}

TEST(CpuKernels, EndChainsInAnUpdateAsTheSeparateStepDoes) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    for (const Index k : {9, 530}) {
      const HostMatrix a = generated(26, k, precision, Operand::a);
      const HostMatrix b = generated(k, 150, precision, Operand::b);
      const HostMatrix chains = fma_loop(a.view(), b.view());
      for (Update update :
           {Update{{}, Pairs::none, {-0.3}, {}}, Update{{}, Pairs::none, {0.7}, {1.1}},
            Update{{}, Pairs::side_by_side, {0.7, 2}, {-1, 0.3}},
            Update{{}, Pairs::stacked, {0.7, 2}, {-1, 0.3}}}) {
        const Index height = update.pairs == Pairs::stacked ? 2 : 1;
        const auto fresh = [&] {
          return generated(26 / height, 150 * height, precision, Operand::a);
        };
        const HostMatrix expected = fresh();
        update.c = expected.view();
        apply_update(update, chains.view());
        for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
          const HostMatrix c = fresh();
          const HostMatrix room = poisoned(26, 150, precision);
          update.c = c.view();
          cpu::BlockedMultiply(*kernels, 2, shared_slabs)(a.view(), b.view(), room.view(), false,
                                                          keep_going, &update);
          EXPECT_TRUE(same_bits(c.view(), expected.view())) << kernels->name << ' ' << k;
        }
      }
    }
  }
}

void set_hostile_arithmetic() {
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);  // flush to zero, denormals are zero
#elif defined(__aarch64__)
  asm volatile("msr fpcr, %0" : : "r"(std::uint64_t{0x1400000}));  // upward, flush to zero
#endif
}

TEST(CpuKernels, KeepSubnormalsAndRoundToNearestWhateverTheCallerSet) {
  for (const Precision precision : all_precisions) {
    const HostMatrix a = generated(130, 150, precision, Operand::a);
    const HostMatrix b = generated(150, 140, precision, Operand::b);
    make_extreme(a.view(), b.view());
    const HostMatrix expected = fma_loop(a.view(), b.view());
    std::vector<std::unique_ptr<Backend>> backends;
    backends.push_back(cpu::make_serial_backend());
    for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
      backends.push_back(cpu::make_openmp_backend(*kernels, 2));
    }
    for (const auto& backend : backends) {
      const HostMatrix c = poisoned(130, 140, precision);
#pragma omp parallel num_threads(2)
      set_hostile_arithmetic();
      backend->submit({a.view(), b.view(), c.view(), {0, 150}}, keep_going);
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
#pragma omp parallel num_threads(2)
      std::fesetenv(FE_DFL_ENV);
      EXPECT_TRUE(same_bits(c.view(), expected.view())) << backend->traits(precision).kernel;
    }
  }
}

TEST(CpuKernels, StopWhenThePollSaysSoAndPassOnWhatItThrows) {
  const HostMatrix a = generated(300, 300, Precision::fp32, Operand::a);
  for (const cpu::CacheBudget budget : {shared_slabs, own_cells}) {
    const HostMatrix c = poisoned(300, 300, Precision::fp32);
    cpu::BlockedMultiply multiply(cpu::instruction_set("auto"), 1, budget);
    multiply(a.view(), a.view(), c.view(), false, [] { return false; });
    EXPECT_TRUE(std::isnan(c.view().row<float>(299)[299]));
    const auto failing = []() -> bool { throw Error(Verdict::failed, "no network"); };
    EXPECT_THROW(multiply(a.view(), a.view(), c.view(), false, failing), Error);
  }
}

/// tests/cross/run compares what this prints on several architectures.
TEST(CpuKernels, AgreeOnChecksums) {
  for (const Precision precision : all_precisions) {
    for (const bool extreme : {false, true}) {
      const HostMatrix a = generated(37, 530, precision, Operand::a);
      const HostMatrix b = generated(530, 67, precision, Operand::b);
      if (extreme) make_extreme(a.view(), b.view());
      std::set<std::uint64_t> sums;
      for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
        const HostMatrix c = poisoned(37, 67, precision);
        cpu::BlockedMultiply(*kernels, 2, shared_slabs)(a.view(), b.view(), c.view(), false,
                                                        keep_going);
        sums.insert(checksum({{0, 37}, {0, 67}}, c.view()));
      }
      ASSERT_EQ(sums.size(), 1) << name_of(precision);
      std::cout << formatted("checksum {} {} {}\n", name_of(precision),
                             extreme ? "extreme" : "uniform", checksum_text(*sums.begin()));
    }
  }
  std::cout << formatted("kernel {}\n", cpu::instruction_set("auto").name);
}

TEST(CpuKernels, GiveEveryThreadACellOfASmallOrThinProduct) {
  const Poll poll = keep_going;
  for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
    for (const Shape shape : {Shape{128, 128, 4000}, Shape{3, 1024, 9000}, Shape{9000, 3, 500}}) {
      const cpu::PackedProduct<double> product(
          kernels->fp64, 512 * kib, {nullptr, shape.m, shape.k}, {nullptr, shape.k, shape.n},
          {nullptr, shape.m, shape.n}, false, nullptr, poll);
      EXPECT_EQ(cpu::choose_grid(product, 16).size(), 16) << kernels->name << ' ' << shape.m;
    }
  }
}

}  // namespace
}  // namespace rowgemm::test
