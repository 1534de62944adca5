#include <gmock/gmock.h>
#include <omp.h>

#include <random>

#include "accept/checks/compute.hpp"
#include "accept/checks/link.hpp"
#include "accept/checks/memory.hpp"
#include "accept/injection.hpp"
#include "cpu/backends.hpp"
#include "cpu/instruction_sets.hpp"
#include "faults/forwarding.hpp"
#include "support/gpu.hpp"
#include "support/tensor_core.hpp"

namespace rowgemm::accept {
namespace {

using Maker = std::function<std::unique_ptr<Backend>()>;
constexpr Shape ragged{200, 300, 24};

std::unique_ptr<Backend> one_core() {
  omp_set_num_threads(1);
  return cpu::make_openmp_backend(cpu::instruction_set("auto"), 1);
}

/// A device whose products pass through `tamper`.
struct Bench {
  Bench(std::unique_ptr<Backend> backend, Tamper tamper) {
    device.backend = tampered(std::move(backend), device.stopwatch, std::move(tamper));
  }
  Journal journal;
  TestedDevice device{journal};
};

void flip(Backend& backend, View c, Index row, Index column, int bit) {
  const View entry = c.block({{row, row + 1}, {column, column + 1}});
  const HostMatrix copy = fetch(backend, entry);
  copy.view().data[bit / 8] ^= std::byte{1} << bit % 8;
  backend.copy(copy.view(), entry);
}

void expect_flips_located(const Maker& make, bool knows_sm, std::span<const Precision> precisions) {
  std::mt19937 random(7);
  Index row = 0;
  Index column = 0;
  int bit = 0;
  int countdown = 0;
  Bench bench(make(), [&](Backend& sound, View c, double) {
    if (countdown-- == 0) flip(sound, c, row, column, bit);
  });
  for (int trial = 0; trial < 1000; ++trial) {
    const Precision precision = precisions[trial % precisions.size()];
    row = static_cast<Index>(random() % ragged.m);
    column = static_cast<Index>(random() % ragged.n);
    bit = trial / 2 % static_cast<int>(8 * element_bytes(precision));
    countdown = static_cast<int>(random() % 3);
    ComputeCheck check(bench.device, {ragged, precision, random()});
    check.repeat();
    check.repeat();
    const std::vector<Incident> incidents = bench.journal.take().incidents;
    ASSERT_EQ(incidents.size(), 1) << "trial " << trial;
    const Incident& found = incidents.front();
    ASSERT_EQ(std::tuple(found.entries, found.row, found.column), std::tuple(1, row, column));
    ASSERT_EQ(std::stoull(found.found, nullptr, 16) ^ std::stoull(found.expected, nullptr, 16),
              1ULL << bit);
    ASSERT_EQ(found.sm >= 0, knows_sm);
  }
}

TEST(Compute, CatchesAndLocatesAThousandFlipsOverAllBits) {
  expect_flips_located(one_core, false, test::precisions);
}

TEST(Compute, CountsEveryEntryOfALoneDeviceThatIsAlwaysWrong) {
  Bench bench(one_core(), [](Backend&, View c, double) { fill(c, 1); });
  EXPECT_EQ(ComputeCheck(bench.device, {ragged}).repeat(), 0);
  EXPECT_THAT(bench.journal.take().incidents,
              testing::ElementsAre(testing::Field(&Incident::entries, ragged.m * ragged.n)));
}

TEST(Compute, AnEntryThatIsNotWrittenCannotPassOnAnOlderProduct) {
  constexpr Index row = 77;
  // From the fourth product on, one entry keeps what its address held before.
  std::map<const double*, double> held;
  int products = 0;
  Bench bench(one_core(), [&](Backend&, View c, double) {
    double* entry = c.row<double>(row);
    if (++products > 3) *entry = held.at(entry);
    for (Index i = 0; i < c.rows; ++i) held[c.row<double>(i)] = *c.row<double>(i);
  });
  ComputeCheck check(bench.device, {ragged});
  while (check.repeat() > 0) ASSERT_LT(products, 4);
  EXPECT_EQ(bench.journal.take().incidents.at(0).row, row);
}

TEST(Compute, TheChainAndNotTheMajorityDecidesBetweenDevices) {
  Bench faulty(one_core(), [](Backend& sound, View c, double) { flip(sound, c, 5, 7, 0); });
  Bench healthy(one_core(), [](Backend&, View, double) {});
  ComputeCheck wrong(faulty.device, {ragged});
  ComputeCheck right(healthy.device, {ragged});
  ASSERT_GT(wrong.repeat(), 0) << "the samples should miss this entry";
  wrong.compare(right.first_sums(), -1);
  right.compare(wrong.first_sums(), 1);
  EXPECT_EQ(faulty.journal.take().incidents.size(), 1);
  EXPECT_TRUE(healthy.journal.take().incidents.empty());
}

/// Like a GPU in a narrow precision: its sums are not the host's, and it repacks its operands.
class TruncatingDevice final : public ForwardingBackend {
 public:
  TruncatingDevice() : ForwardingBackend(one_core()) {}
  Traits traits(Precision /*precision*/) const override { return {"tensor", false}; }
  void prepare(View operand) override {
    for (Index i = 0; i < operand.rows; ++i)
      std::reverse(operand.row<float>(i), operand.row<float>(i) + operand.columns);
  }
  void multiply(ConstView a, ConstView b, View c, std::optional<Index>, const Poll&) override {
    const std::array<HostMatrix, 2> plain{fetch(*sound, a), fetch(*sound, b)};
    for (const HostMatrix& operand : plain) prepare(operand.view());
    copy(test::tensor_core_product(test::tensor_cores[0], plain[0].view(), plain[1].view()).view(),
         c);
  }
};

TEST(Compute, PassesASoundTensorCoreAndLocatesItsFlipsOnEveryKindOfOperand) {
  for (const Precision precision : test::narrow_precisions) {
    for (const Entries entries : {Entries::sparse_a, Entries::sparse_b, Entries::random}) {
      int products = 0;
      Bench bench(std::make_unique<TruncatingDevice>(), [&](Backend& sound, View c, double) {
        if (++products == 3) flip(sound, c, 5, 7, 0);
      });
      ComputeCheck check(bench.device, {{20, 30, 50}, precision, 1, entries});
      EXPECT_GT(check.repeat(), 0);
      EXPECT_EQ(check.repeat(), 0);
      const Incident found = bench.journal.take().incidents.at(0);
      EXPECT_EQ(std::tuple(found.entries, found.row, found.column), std::tuple(1, 5, 7));
    }
  }
}

TEST(Compute, ExactProductsCatchALoneTensorCoreThatAlwaysLosesAnOperandsLastBit) {
  for (const Entries entries : exact_entries(Precision::fp16)) {
    const Problem problem{{40, 40, 50}, Precision::fp16, 1, entries};
    Bench bench(std::make_unique<TruncatingDevice>(), [&](Backend&, View c, double) {
      const HostMatrix a(40, 50, problem.precision);
      const HostMatrix b(50, 40, problem.precision);
      problem.read(Operand::a, {{0, 40}, {0, 50}}, a.view());
      problem.read(Operand::b, {{0, 50}, {0, 40}}, b.view());
      const View dense = entries == Entries::sparse_a ? b.view() : a.view();
      for (Index i = 0; i < 2000; ++i) dense.row<std::uint32_t>(0)[i] &= ~(1U << 13);
      copy(test::fma_loop(a.view(), b.view()).view(), c);
    });
    EXPECT_TRUE(ComputeCheck(bench.device, problem).faulty());
  }
}

/// One that says how it adds, and adds as it is told.
class ModelledDevice final : public ForwardingBackend {
 public:
  ModelledDevice(const char* claimed, const char* real)
      : ForwardingBackend(one_core()), claimed_(claimed), real_(real) {}
  Traits traits(Precision precision) const override {
    return {.kernel = "tensor", .tensor_core = test::arithmetic_of(claimed_, precision)};
  }
  void multiply(ConstView a, ConstView b, View c, std::optional<Index>, const Poll&) override {
    rowgemm::copy(test::modelled_product(test::arithmetic_of(real_, c.precision), a, b).view(), c);
  }

 private:
  const char* claimed_;
  const char* real_;
};

TEST(Compute, TheModelCatchesALoneTensorCoreThatAlwaysRoundsWrongly) {
  for (const Precision precision : test::narrow_precisions) {
    for (const Entries entries : {Entries::scaled, Entries::random}) {
      for (const std::string real : {"Hopper", "Ada"}) {
        Bench bench(std::make_unique<ModelledDevice>("Hopper", real.c_str()),
                    [](Backend&, View, double) {});
        EXPECT_EQ(ComputeCheck(bench.device, {{130, 130, 200}, precision, 1, entries}).faulty(),
                  real == "Ada")
            << name_of(precision);
      }
    }
  }
}

TEST(Compute, TheScaledProductShowsEveryBitOfASumStuckEitherWay) {
  for (const Precision precision : test::narrow_precisions) {
    const Problem problem{{24, 24, 3072}, precision, 5, Entries::scaled};
    const HostMatrix a(24, 3072, precision);
    const HostMatrix b(3072, 24, precision);
    problem.read(Operand::a, {{0, 24}, {0, 3072}}, a.view());
    problem.read(Operand::b, {{0, 3072}, {0, 24}}, b.view());
    const HostMatrix c =
        test::modelled_product(test::arithmetic_of("Hopper", precision), a.view(), b.view());
    const std::span sums(c.view().row<float>(0), 576);
    EXPECT_TRUE(std::ranges::all_of(sums, [](float sum) { return std::isfinite(sum); }));
    for (int bit = 0; bit < 23; ++bit) {
      const auto set = std::ranges::count_if(
          sums, [&](float sum) { return (std::bit_cast<std::uint32_t>(sum) >> bit & 1) != 0; });
      EXPECT_TRUE(set > 144 && set < 432) << name_of(precision) << ", bit " << bit << ": " << set;
    }
  }
}

TEST(Compute, AGpuThatFollowsNoModelIsOutvotedByThoseOfItsMakeThatDo) {
  Bench sound(std::make_unique<ModelledDevice>("Hopper", "Hopper"), [](Backend&, View, double) {});
  Bench odd(std::make_unique<TruncatingDevice>(), [](Backend&, View, double) {});
  const Problem problem{{40, 40, 50}, Precision::bf16};
  const ComputeCheck majority(sound.device, problem);
  ComputeCheck dissenter(odd.device, problem);
  EXPECT_EQ(dissenter.kind(), majority.kind());
  ASSERT_FALSE(dissenter.faulty());
  dissenter.compare(majority.first_sums(), 6);
  EXPECT_TRUE(dissenter.faulty());
}

TEST(Memory, FindsABitThatChangesAfterItWasWritten) {
  std::vector<View> written;
  Bench bench(one_core(), [&](Backend& sound, View c, double) {
    written.push_back(c);
    if (written.size() == 9) flip(sound, written[3], 100, 27, 40);
  });
  walk_memory(bench.device, 8 * mib, 1, 0);
  const Observations evidence = bench.journal.take();
  ASSERT_EQ(evidence.incidents.size(), 1);
  EXPECT_EQ(std::pair(evidence.incidents[0].row, evidence.incidents[0].column),
            (std::pair<Index, Index>(100, 27)));
  EXPECT_GT(evidence.tallies.at(0).bytes, 7 * mib);
  EXPECT_LE(evidence.tallies.at(0).bytes, 8 * mib);
}

/// Damages the copies that go one way.
class BadLink final : public ForwardingBackend {
 public:
  explicit BadLink(bool upward) : ForwardingBackend(one_core()), upward_(upward) {}
  std::shared_ptr<std::byte> allocate(Index bytes) override {
    return memory_ = sound->allocate(bytes);
  }
  void prepare(View) override { ADD_FAILURE(); }
  void multiply(ConstView, ConstView, View, std::optional<Index>, const Poll&) override {
    ADD_FAILURE();
  }
  void copy(ConstView from, View to) override {
    sound->copy(from, to);
    if ((to.data == memory_.get()) == upward_) flip_bit(to);
  }

 private:
  bool upward_;
  std::shared_ptr<std::byte> memory_;
};

TEST(HostLink, SaysWhichWayACopyWasDamaged) {
  for (const bool upward : {true, false}) {
    Bench bench(std::make_unique<BadLink>(upward), {});
    check_host_link(bench.device, 1, 0);
    const Incident incident = bench.journal.take().incidents.at(0);
    EXPECT_THAT(incident.message, testing::HasSubstr(upward ? "to the device" : "from the device"));
    EXPECT_EQ(incident.entries, 1);
  }
}

using GpuDevice = test::OnGpu;

TEST_F(GpuDevice, CatchesAndLocatesAThousandFlipsOverAllBits) {
  const Maker make = [&] { return gpu_system().backend(gpu(), KernelChoice::tuned, false); };
  expect_flips_located(make, true, test::precisions);
}

TEST_F(GpuDevice, CatchesAndLocatesAThousandFlipsInEachNarrowPrecision) {
  const Maker make = [&] { return gpu_system().backend(gpu(), KernelChoice::tuned, false); };
  for (const Precision precision : test::narrow_precisions)
    expect_flips_located(make, true, {&precision, 1});
}

TEST_F(GpuDevice, SumsTilesAsTheHostDoesAndMovesThemBetweenMultiprocessors) {
  for (const auto kernel : {KernelChoice::tuned, KernelChoice::portable}) {
    for (const Precision precision : {Precision::fp64, Precision::fp32}) {
      const std::unique_ptr<Backend> device = gpu_system().backend(gpu(), kernel, false);
      const Problem problem{{2000, 2100, 70}, precision};
      DeviceMatrices layout(*device, 64 * mib, precision);
      const View a = layout.take(2000, 70);
      const View b = layout.take(70, 2100);
      const View c = layout.take(2000, 2100);
      problem.load(*device, Operand::a, a);
      problem.load(*device, Operand::b, b);
      std::set<int> multiprocessors;
      for (Index turn = 0; turn < 20; ++turn) {
        device->poison(c);
        device->multiply(a, b, c, turn, keep_going);
        const std::vector<TileSum> sums = device->tile_sums(c);
        ASSERT_TRUE(suspect_tiles(sums, tile_sums(fetch(*device, c).view())).empty());
        multiprocessors.insert(sums.front().sm);
      }
      EXPECT_TRUE(sample_tiles(problem, *device, c, 1).empty());
      EXPECT_GE(multiprocessors.size(), 5);
    }
  }
}

}  // namespace
}  // namespace rowgemm::accept
