// What the judge makes of the readings from before and after the load.

#include "model/acceptance/state.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "accept/fleet.hpp"
#include "platform/edac.hpp"

namespace rowgemm::accept {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// The findings on nodes with one GPU each, whose readings of `key` are ten minutes apart.
std::string findings_on_state(const char* key, const std::vector<std::pair<Index, Index>>& values) {
  Evidence evidence = fleet(std::ssize(values));
  for (Index gpu = 0; gpu < std::ssize(values); ++gpu) {
    evidence.telemetry.push_back({.device = gpu});
    for (const bool after : {false, true}) {
      const Index value = after ? values[gpu].second : values[gpu].first;
      const auto add = [&](const char* name, Index reading) {
        evidence.readings.push_back({gpu, name, reading, "", after, after ? 600.0 : 0.0});
      };
      add(key, value);
      add(state::default_power_limit, 700);
      if (std::string_view(key) == state::nvlinks_up) add(state::nvlinks_down, 0xfff & ~value);
    }
  }
  return joined(summary(judge(evidence).rulings), ", ");
}

TEST(State, ACounterIsAFaultOnlyIfItRisesTooFastDuringTheRun) {
  EXPECT_EQ(findings_on_state(state::pcie_replays, {{9000, 9800}, {0, 801}, {9000, 0}}), "slow n1");
  EXPECT_EQ(findings_on_state(state::nvlink_crc_errors, {{0, 59999}, {0, 60000}}), "failed n1");
  EXPECT_EQ(findings_on_state(state::nvlink_replays, {{5, 5}, {5, 6}}), "failed n1");
  EXPECT_EQ(findings_on_state(state::sram_worn_out, {{0, 0}, {1, 1}}), "failed n1");
}

TEST(State, ALinkThatIsDownIsAFaultOnlyIfItWasUpOrLikeGpusHaveMore) {
  EXPECT_EQ(findings_on_state(state::nvlinks_up, {{0xfff, 0xfff}, {0xfff, 0xfff}, {0, 0}}), "")
      << "the third card has no bridge";
  EXPECT_EQ(findings_on_state(state::nvlinks_up, {{0xff, 0xff}, {0xff0, 0xff0}}), "");
  EXPECT_EQ(findings_on_state(state::nvlinks_up, {{0xfff, 0xfff}, {0xffe, 0xffe}}), "failed n1");
  EXPECT_EQ(findings_on_state(state::nvlinks_up, {{0xfff, 0}}), "failed n0");
}

TEST(State, AGpuWithNoLinkUpIsAFaultBesideOthersOnASwitch) {
  Evidence evidence = fleet(3);
  for (Index gpu = 0; gpu < 3; ++gpu) {
    const Index up = gpu < 2 ? 0xfff : 0;
    evidence.devices[gpu].host = "n0";
    evidence.devices[gpu].nvswitch = up != 0;
    evidence.telemetry.push_back({.device = gpu});
    for (const bool after : {false, true}) {
      evidence.readings.push_back({gpu, state::nvlinks_up, up, "", after});
      evidence.readings.push_back({gpu, state::nvlinks_down, 0xfff & ~up, "", after});
    }
  }
  const Ruling ruling = judge(evidence).rulings.front();
  EXPECT_EQ(std::pair(ruling.verdict, ruling.device),
            std::pair(Verdict::failed, evidence.devices[2].id));
}

TEST(State, APowerLimitIsAFaultOnlyIfLikeGpusHaveAHigherOne) {
  EXPECT_EQ(findings_on_state(state::power_limit, {{500, 500}, {500, 490}, {700, 700}}), "");
  EXPECT_EQ(findings_on_state(state::power_limit, {{500, 500}, {500, 350}, {500, 500}}), "slow n1");
}

TEST(State, AnUncorrectableErrorOfTheHostsMemoryNamesItsModule) {
  const std::filesystem::path root =
      testing::TempDir() + "rowgemm-edac-" + std::to_string(getpid());
  const auto put = [&](const std::string& name, const std::string& text) {
    const std::filesystem::path file = root / "sys/devices/system/edac/mc" / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << "\n";
  };
  EXPECT_THAT(platform::memory_errors(root), IsEmpty());
  // Intel's drivers have folders for DIMMs, and AMD's for ranks.
  put("power/control", "auto");
  for (const char* file : {"mc0/ce_count", "mc0/ue_count", "mc0/ue_noinfo_count",
                           "mc0/dimm0/dimm_ce_count", "mc0/dimm0/dimm_ue_count",
                           "mc0/dimm2/dimm_ue_count", "mc1/ce_count", "mc1/rank4/dimm_ce_count"})
    put(file, "0");
  put("mc0/dimm0/dimm_label", "CPU_SrcID#0_MC#0_Chan#0_DIMM#0");
  put("mc0/dimm2/dimm_label", "CPU_SrcID#0_MC#0_Chan#1_DIMM#0");
  put("mc1/ue_count", "1");
  put("mc1/rank4/dimm_ue_count", "1");
  const std::vector<Reading> before = platform::memory_errors(root);
  const auto judged = [&] {
    Evidence evidence = fleet(2);
    evidence.readings = before;
    for (const Reading& each : platform::memory_errors(root))
      evidence.readings.emplace_back(each).after = true;
    return judge(evidence);
  };

  put("mc1/ce_count", "3");
  put("mc1/rank4/dimm_ce_count", "3");
  EXPECT_THAT(summary(judged().rulings), IsEmpty());
  EXPECT_THAT(judged().notes, ElementsAre(HasSubstr("3 corrected errors in mc1/rank4"),
                                          HasSubstr("before the run")));
  put("mc0/ue_count", "1");
  EXPECT_THAT(summary(judged().rulings), ElementsAre("failed n0"));
  put("mc0/dimm2/dimm_ue_count", "1");
  EXPECT_THAT(summary(judged().rulings), ElementsAre("failed n0"));
  EXPECT_EQ(judged().rulings.front().part, "CPU_SrcID#0_MC#0_Chan#1_DIMM#0");
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace rowgemm::accept
