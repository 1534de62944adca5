#include <gmock/gmock.h>

#include <random>

#include "accept/fleet.hpp"
#include "model/gpus.hpp"

namespace rowgemm::accept {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> findings(const Evidence& evidence) {
  return summary(judge(evidence).rulings);
}

TEST(Judge, SparesHealthyFleetsOf2000AndCatchesLossesOfAFifth) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> spread(0.96, 1.04);
  std::normal_distribution<double> noise(1, 0.01);
  Evidence evidence = fleet(2000);
  const auto flagged = [&](Index every) {
    double rate = 0;
    for (std::size_t i = 0; i < evidence.measurements.size(); ++i) {
      Measurement& measured = evidence.measurements[i];
      if (i % 3 == 0)
        rate = spread(random) * (every > 0 && measured.device % every == 0 ? 80 : 100);
      measured.value = rate * noise(random);
    }
    return judge_speeds_alone(evidence).rulings;
  };
  Index false_alarms = 0;
  for (int run = 0; run < 300; ++run) false_alarms += flagged(0).empty() ? 0 : 1;
  EXPECT_LT(false_alarms, 3);
  Index caught = 0;
  for (int run = 0; run < 100; ++run) {
    for (const Ruling& ruling : flagged(20)) {
      EXPECT_EQ(ruling.rank % 20, 0);
      ++caught;
    }
  }
  EXPECT_GE(caught, 9990);
  std::printf("%ld of 300 healthy runs flagged; %ld of 10000 losses caught\n", false_alarms,
              caught);
}

TEST(Judge, TakesThreeSlowMeasurementsInARow) {
  Evidence evidence = fleet(4);
  for (const double rate : {50, 100, 80, 80})
    evidence.measurements.push_back({1, "compute", "gpu-fp64-gflops", rate});
  EXPECT_THAT(findings(evidence), IsEmpty());
  evidence.measurements.push_back(evidence.measurements.back());
  EXPECT_THAT(findings(evidence), ElementsAre("slow n1"));
  evidence.terms.tolerance = 0.25;
  EXPECT_THAT(findings(evidence), IsEmpty());
}

TEST(Judge, HoldsFewerThanFourDevicesOnlyToFloorsAndBaselines) {
  Evidence evidence = fleet(3);
  set_rate(evidence, 2, 70);
  EXPECT_THAT(findings(evidence), IsEmpty());
  EXPECT_THAT(judge(evidence).untested, Contains(HasSubstr("GPU speed")));
  evidence.baseline = baseline_of(evidence);
  EXPECT_THAT(findings(evidence), IsEmpty());
  evidence.devices[2].id = "GPU-new";
  EXPECT_THAT(findings(evidence), ElementsAre("slow n2"));
  evidence.baseline.clear();
  evidence.floors = {{"", "gpu-fp64-gflops", 71}};
  EXPECT_THAT(findings(evidence), ElementsAre("slow n2"));
  evidence.devices[2].crowding = "ranks share the GPU";
  EXPECT_THAT(findings(evidence), ElementsAre("incomplete n2"));
}

TEST(Judge, ReplaysAGpuWithItsKernelItsMemoryAndItsPeersLimit) {
  Evidence evidence = fleet(4);
  for (DeviceFacts& gpu : evidence.devices) gpu.kernel = "portable";
  set_rate(evidence, 1, 50);
  evidence.incidents = {{2, "memory", Verdict::wrong, "a bit"}};
  for (Tally& tally : evidence.tallies) tally.bytes = 8000;
  const std::vector<Ruling> rulings = judge(evidence).rulings;
  EXPECT_THAT(rulings.at(0).message, HasSubstr("--device-memory 9000"));
  EXPECT_THAT(rulings.at(1).message, HasSubstr("--gpu-kernel portable"));
  EXPECT_THAT(rulings.at(1).message, HasSubstr("floors.gpu-fp64-gflops = 88}"));
}

TEST(Judge, HoldsNodesToWhatWasBought) {
  Evidence evidence = fleet(3);
  evidence.classes = {{"gpu", "n[0-3]", 1, "H100", "", 0, 0}};
  for (NodeFacts& node : evidence.nodes) node.node_class = "gpu";
  EXPECT_THAT(findings(evidence), IsEmpty());
  evidence.terms.whole_machine = true;
  evidence.devices[0].gpu = false;
  evidence.devices[1].model = "A100";
  evidence.nodes[2].os_release = "odd";
  EXPECT_THAT(findings(evidence), ElementsAre("missing n0", "missing n1", "missing n3"));
  EXPECT_THAT(judge(evidence).notes, ElementsAre(testing::EndsWith("(n2)")));
}

TEST(Judge, NeverPassesWhatNothingTested) {
  Evidence evidence = fleet(3);
  evidence.devices[0].rank = -1;
  std::erase_if(evidence.tallies,
                [](const Tally& each) { return each.device > 0 && each.check == "compute"; });
  evidence.incidents = {{2, "compute", Verdict::invalid, "out of memory"}};
  EXPECT_THAT(findings(evidence),
              testing::UnorderedElementsAre("incomplete n0", "incomplete n1", "incomplete n2"));
}

TEST(Judge, BlamesNoNodeForStorageOrForOneDamagedLink) {
  Evidence evidence = fleet(4);
  evidence.incidents = {{0, "storage", Verdict::wrong, "altered"},
                        {1, "network", Verdict::wrong, "damaged", 0, 2}};
  EXPECT_THAT(findings(evidence), ElementsAre("wrong ", "wrong "));
  evidence.incidents.front() = {3, "network", Verdict::wrong, "damaged", 0, 2};
  EXPECT_THAT(findings(evidence), ElementsAre("wrong n2"));
}

TEST(Judge, ReadsTheSensorsBeforeAndAfter) {
  const auto after = [](auto change) {
    Evidence evidence = fleet(1);
    Sample healthy;
    healthy.throttle_reasons = 0x4;
    healthy.ecc_corrected = healthy.ecc_uncorrected = healthy.rows_uncorrected = 2;
    healthy.pcie_generation = healthy.pcie_best_generation = 5;
    healthy.pcie_width = healthy.pcie_best_width = 16;
    evidence.telemetry.assign(8, healthy);
    for (Index i = 0; i < 8; ++i) change(evidence.telemetry[i], i);
    return joined(findings(evidence), "");
  };
  EXPECT_EQ(after([](Sample& each, Index i) { each.ecc_corrected += i; }), "");
  EXPECT_EQ(after([](Sample& each, Index i) { each.ecc_uncorrected += i / 7; }), "failed n0");
  EXPECT_EQ(after([](Sample& each, Index i) { each.rows_uncorrected += i / 7; }), "failed n0");
  EXPECT_EQ(after([](Sample& each, Index i) { each.xid = i == 3 ? 79 : 0; }), "failed n0");
  EXPECT_EQ(after([](Sample& each, Index i) {
              each.throttle_reasons = i > 6 ? Sample::thermal_slowdown : 0;
            }),
            "");
  EXPECT_EQ(after([](Sample& each, Index i) {
              each.throttle_reasons = i > 4 ? Sample::thermal_slowdown : 0;
            }),
            "slow n0");
  EXPECT_EQ(after([](Sample& each, Index i) { each.pcie_generation = i == 0 ? 1 : 5; }), "");
  EXPECT_EQ(after([](Sample& each, Index) { each.pcie_width = 8; }), "slow n0");
}

TEST(Judge, HoldsTheGpusOfAClassToTheCountOfNvmlWhereThatIsAskedFor) {
  const auto with = [](Index node_gpus, Index counted) {
    Evidence evidence = fleet(1);
    evidence.classes.emplace_back().name = evidence.nodes[0].node_class = "four";
    evidence.classes[0].gpus = 4;
    evidence.terms.node_gpus = node_gpus;
    evidence.nodes[0].nvml_gpus = counted;
    return joined(findings(evidence), "");
  };
  EXPECT_EQ(with(-1, -1), "missing n0");
  EXPECT_EQ(with(0, 4), "");
  EXPECT_EQ(with(0, 3), "missing n0");
  EXPECT_EQ(with(5, 4), "missing n0");
  EXPECT_EQ(with(0, -1), "incomplete n0");
}

TEST(Judge, BlamesOnlyTheExpectedHostsThatAreAbsent) {
  Evidence evidence = fleet(2);
  evidence.terms.expect_hosts = "n[1-2]";
  EXPECT_EQ(joined(findings(evidence), ""), "missing n2");
}

TEST(Judge, AConfinedJobExcusesAFloorOfTheCoresUnlessLikeDevicesReachIt) {
  Evidence evidence = fleet(4);
  for (DeviceFacts& device : evidence.devices) device.confinement = "the job was given 1 core";
  const auto with_floor = [&](double floor, double first_rate) {
    evidence.floors = {{"", "cpu-fp64-gflops", floor}};
    for (Measurement& each : evidence.measurements)
      each = {each.device, "compute", "cpu-fp64-gflops", each.device == 0 ? first_rate : 100};
    return findings(evidence);
  };
  EXPECT_THAT(with_floor(200, 100),
              ElementsAre("incomplete n0", "incomplete n1", "incomplete n2", "incomplete n3"));
  EXPECT_THAT(with_floor(200, 50),
              ElementsAre("slow n0", "incomplete n1", "incomplete n2", "incomplete n3"));
  EXPECT_THAT(with_floor(99, 98), ElementsAre("slow n0"));
}

TEST(Judge, BlamesARankThatFellSilentOnlyIfOthersWentOn) {
  const Evidence evidence = fleet(3);
  const auto silent = [&](double time, bool signalled) {
    return judge_silence(evidence,
                         {{0, 60, "compute"}, {1, time, "compute", signalled}, {2, 60, "compute"}})
        .at(0)
        .device;
  };
  EXPECT_EQ(silent(58, false), 1);
  EXPECT_EQ(silent(59.5, false), -1);
  EXPECT_EQ(silent(58, true), -1);
}

TEST(Judge, TellsADeadRankFromASlowFileSystemByASecondWitness) {
  const auto blamed = [](const LastSeen& others, const LastSeen& suspect) {
    std::vector<LastSeen> ranks{others, suspect, others};
    for (Index rank = 0; rank < 3; ++rank) ranks[rank].rank = rank;
    return judge_silence(fleet(3), ranks).at(0).device;
  };
  const LastSeen early{.time = 50, .phase = "", .unheard_seconds = 0};
  LastSeen others{.time = 60, .phase = "", .unheard_seconds = 1};
  EXPECT_EQ(blamed(others, early), -1) << "the watchdog still heard it";
  others.signalled = true;
  EXPECT_EQ(blamed(others, early), -1);
  others.time = 50.9;
  EXPECT_EQ(blamed(others, early), 1) << "the launcher ended the others for it";
  EXPECT_EQ(blamed(others, {.time = 50, .phase = "", .slowest_mark_seconds = 1}), -1);
  others.signalled = false;
  EXPECT_EQ(blamed(others, early), -1);
  EXPECT_EQ(blamed({.time = 60, .phase = "", .unheard_seconds = 9}, early), 1);
}

TEST(Judge, BlamesTheOneNodeThatWasDeadBeforeTheLauncherWarnedTheRest) {
  std::vector<LastSeen> ranks;
  for (Index rank = 0; rank < 4; ++rank)
    ranks.push_back({.rank = rank, .time = 50, .phase = "", .warned = rank != 2});
  const auto blamed = [&] { return judge_silence(fleet(4), ranks).at(0).device; };
  EXPECT_EQ(blamed(), 2);
  ranks[2].slowest_mark_seconds = 0.3;
  EXPECT_EQ(blamed(), -1) << "its file system is slow";
  ranks[2].slowest_mark_seconds = 0;
  ranks[0].warned = false;
  EXPECT_EQ(blamed(), -1) << "either may have been killed before it could write";
}

TEST(Judge, BlamesALostNodeThatHadMostOfTheRanks) {
  Evidence evidence = fleet(5);
  evidence.nodes.resize(3);
  evidence.devices[3].host = evidence.devices[4].host = "n2";
  std::vector<LastSeen> ranks;
  for (Index rank = 0; rank < 5; ++rank) ranks.push_back({rank, rank < 2 ? 60.0 : 50.0, "compute"});
  evidence.incidents = judge_silence(evidence, ranks);
  EXPECT_THAT(findings(evidence), ElementsAre("failed n2", "failed n2", "failed n2"));
}

TEST(Judge, AFloorLeavesItsNodeIncompleteOnlyIfItsCheckRanWithoutMeasuringIt) {
  Evidence evidence = fleet(1);
  evidence.floors = {{"", "network-gbs", 1}, {"other", "gpu-bf16-gflops", 1}};
  EXPECT_THAT(findings(evidence), IsEmpty());
  EXPECT_THAT(judge(evidence).untested, Contains(HasSubstr("network-gbs")));
  evidence.floors = {{"", "cpu-memory-gbs", 1}};
  EXPECT_THAT(findings(evidence), ElementsAre("incomplete n0"));
  std::erase(evidence.terms.checks, "memory");
  std::erase_if(evidence.tallies, [](const Tally& each) { return each.check == "memory"; });
  EXPECT_THAT(findings(evidence), IsEmpty());
  EXPECT_THAT(judge(evidence).untested, Contains(HasSubstr("cpu-memory-gbs")));
}

}  // namespace
}  // namespace rowgemm::accept
