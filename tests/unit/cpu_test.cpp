#include <omp.h>

#include <cfenv>
#include <filesystem>
#include <fstream>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "core/error.hpp"
#include "cpu/backends.hpp"
#include "cpu/blocked_multiply.hpp"
#include "cpu/host.hpp"
#include "cpu/instruction_sets.hpp"
#include "support/products.hpp"

namespace rowgemm::test {
namespace {

constexpr cpu::CacheBudget tiny_caches{40 * kib, 16 * kib};

TEST(CpuKernels, GiveTheBitsOfTheFmaLoopOnAnyThreadsAndCaches) {
  for (const Precision precision : all_precisions) {
    for (const Shape shape : shape_table(precision == stored_as(precision) ? 25 : 0)) {
      const HostMatrix a = generated(shape.m, shape.k, precision, Operand::a);
      const HostMatrix b = generated(shape.k, shape.n, precision, Operand::b);
      const HostMatrix expected = fma_loop(a.view(), b.view());
      for (const cpu::InstructionSet* kernels : cpu::instruction_sets()) {
        for (const int threads : {1, 3}) {
          const HostMatrix c = poisoned(shape.m, shape.n, precision);
          cpu::BlockedMultiply multiply(*kernels, threads,
                                        threads == 1 ? cpu::host_cache_budget() : tiny_caches);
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
    const HostMatrix a = generated(23, 90, Precision::fp64, Operand::a);
    const HostMatrix b = generated(90, 45, Precision::fp64, Operand::b);
    const Box inside{{2, 25}, {3, 48}};
    const HostMatrix expected = poisoned(30, 60, Precision::fp64);
    copy(fma_loop(a.view(), b.view()).view(), expected.view().block(inside));
    const HostMatrix c = poisoned(30, 60, Precision::fp64);
    cpu::BlockedMultiply multiply(*kernels, 1, tiny_caches);
    for (const Range depth : {Range{0, 37}, Range{37, 90}}) {
      multiply(a.view().column_block(depth), b.view().row_block(depth), c.view().block(inside),
               depth.begin > 0, keep_going);
    }
    EXPECT_TRUE(same_bits(c.view(), expected.view())) << kernels->name;
  }
}

void set_hostile_arithmetic() {
  std::fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | 0x8040);  // flush to zero, denormals are zero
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
      EXPECT_TRUE(same_bits(c.view(), expected.view())) << backend->kernel_name(precision);
    }
  }
}

TEST(CpuKernels, StopWhenThePollSaysSoAndPassOnWhatItThrows) {
  const HostMatrix a = generated(200, 200, Precision::fp32, Operand::a);
  const HostMatrix c = poisoned(200, 200, Precision::fp32);
  cpu::BlockedMultiply multiply(cpu::instruction_set("auto"), 1, tiny_caches);
  multiply(a.view(), a.view(), c.view(), false, [] { return false; });
  EXPECT_TRUE(std::isnan(c.view().row<float>(199)[199]));
  const auto failing = []() -> bool { throw Error(Verdict::failed, "no network"); };
  EXPECT_THROW(multiply(a.view(), a.view(), c.view(), false, failing), Error);
}

TEST(Host, ReadsCpuLists) {
  EXPECT_EQ(cpu::parse_cpu_list("0-2,8,10-11"), (std::vector<Index>{0, 1, 2, 8, 10, 11}));
  EXPECT_TRUE(cpu::parse_cpu_list("").empty());
}

TEST(Host, MemoryIsTheLeastThatTheNodeAndAnyCgroupAboveLeave) {
  const std::filesystem::path root =
      ::testing::TempDir() + "rowgemm-cgroups-" + std::to_string(getpid());
  const auto put = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  EXPECT_EQ(cpu::available_memory_bytes(root), 8000 * kib);

  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.current", "3000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 2000\ninactive_file 700\nactive_file 300\n");
  EXPECT_EQ(cpu::available_memory_bytes(root), 3000);

  put("proc/self/cgroup", "5:cpuset:/\n4:memory:/job\n");
  put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "900\n");
  put("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "100\n");
  EXPECT_EQ(cpu::available_memory_bytes(root), 800);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace rowgemm::test
