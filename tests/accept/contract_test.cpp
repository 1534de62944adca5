#include <gmock/gmock.h>

#include "accept/fleet.hpp"
#include "accept/signoff/sign_off.hpp"

namespace rowgemm::accept {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* rate_key = "gpu-fp64-gflops";

/// It is for the two nodes of `fleet(2)`, which meet it.
Contract order() {
  return {.file = "site.toml",
          .classes = {{"gpu", "n[0-1].site.example", 1, "H100", "", 0, 0}},
          .floors = {{"gpu", rate_key, 80}}};
}

std::vector<StoredRun> in_order(const std::vector<Evidence>& runs, double seconds = 10) {
  std::vector<StoredRun> files;
  files.reserve(runs.size());
  for (const Evidence& run : runs)
    files.push_back(stored(run, std::to_string(files.size()), seconds));
  return files;
}

/// Gives the verdict, and then each requirement that is not met with its hosts.
std::string outcome(const Contract& contract, const std::vector<StoredRun>& runs) {
  const Results results = sign_off(runs, "", contract);
  std::string text(name_of(results.verdict));
  for (const Requirement& each : results.acceptance->requirements) {
    if (!each.met) text += formatted("; {} {}", each.name, each.unmet);
  }
  return text;
}

Requirement floor_row(const std::vector<StoredRun>& runs) {
  return sign_off(runs, "", order()).acceptance->requirements.back();
}

Evidence only(Evidence evidence, const std::string& check) {
  evidence.terms.checks = {check};
  std::erase_if(evidence.tallies, [&](const Tally& each) { return each.check != check; });
  std::erase_if(evidence.measurements, [&](const auto& each) { return each.check != check; });
  return evidence;
}

TEST(Contract, GivesTheWorstRateWithItsPlaceAndItsMargin) {
  Evidence first = fleet(2);
  set_rate(first, 1, 90);
  const std::vector<StoredRun> runs = in_order({first, fleet(2)});
  EXPECT_EQ(outcome(order(), runs), "pass");
  const Requirement row = floor_row(runs);
  EXPECT_EQ(std::tuple(row.required, row.worst, row.host, row.device, row.margin),
            std::tuple("at least 80 GFLOP/s", "90 GFLOP/s", "n1", "GPU-1", 0.125));
}

TEST(Contract, HoldsARunToFloorsThatItNeverHadUntilAsLongARunMeetsThem) {
  Evidence slow = fleet(2);
  set_rate(slow, 1, 60);
  std::vector<StoredRun> runs{stored(slow, "1", 100), stored(fleet(2), "2", 10)};
  EXPECT_EQ(sign_off(runs).verdict, Verdict::pass);
  EXPECT_EQ(outcome(order(), runs), "slow; compute check n1; GPU fp64 rate n1");
  EXPECT_EQ(floor_row(runs).margin, -0.25);
  runs.push_back(stored(fleet(2), "3", 100));
  EXPECT_EQ(outcome(order(), runs), "pass");
  slow.devices[1].crowding = "ranks share the GPU";
  EXPECT_EQ(sign_off(in_order({slow}), "", order()).verdict, Verdict::incomplete);
}

TEST(Contract, ItsToleranceOverridesALaxOne) {
  Evidence lax = fleet(4);
  lax.terms.tolerance = 0.9;
  set_rate(lax, 2, 80);
  EXPECT_EQ(outcome({.file = "a"}, in_order({lax})), "pass");
  EXPECT_EQ(outcome({.file = "a", .tolerance = 0.12}, in_order({lax})),
            "slow; compute check n2; tolerance n2");
}

TEST(Contract, NeedsEveryHostOnceAndInAClass) {
  EXPECT_THAT(outcome(order(), in_order({fleet(1)})), testing::StartsWith("incomplete; hosts n1"));
  EXPECT_EQ(outcome(order(), in_order({fleet(3)})), "incomplete; classes n2");
  EXPECT_EQ(outcome({.file = "a"}, {}), "incomplete; hosts ");
  Evidence wider = fleet(2);
  wider.classes = {{"all", "n[0-9]", 0, "", "", 0, 0}};
  for (NodeFacts& node : wider.nodes) node.node_class = "all";
  EXPECT_EQ(outcome(order(), in_order({wider})), "pass");
}

TEST(Contract, HoldsTheHardwareToItsClass) {
  Evidence run = fleet(2);
  for (NodeFacts& node : run.nodes) node.cores = 64;
  run.nodes[0].memory_bytes = 98;
  run.nodes[1].memory_bytes = 96;
  run.nodes[1].cpu_model = "Xeon 8480";
  run.devices[1].model = "A100";
  Contract contract = order();
  contract.classes[0] = {"gpu", "", 2, "H100", "Xeon", 64, 100};
  EXPECT_EQ(outcome(contract, in_order({run})),
            "missing; GPUs n[0-1]; GPU model n1; CPU model n0; memory n1");
}

TEST(Contract, AddsUpOnlyFinishedRunsThatLoadedTheHostAndCountsEachOnce) {
  Contract contract = order();
  contract.duration_seconds = 20;
  EXPECT_EQ(outcome(contract, in_order({fleet(2), fleet(2)})), "pass");
  EXPECT_EQ(outcome(contract, in_order({fleet(2), fleet(1)})), "incomplete; duration n1");
  Evidence stopped = fleet(2);
  stopped.terms.finished = false;
  Evidence cores = only(fleet(2), "memory");
  for (DeviceFacts& device : cores.devices) {
    device.id = device.host + "/cpu0";
    device.gpu = false;
  }
  for (const Evidence& first : {stopped, only(fleet(2), "census"), cores})
    EXPECT_EQ(outcome(contract, in_order({first, fleet(2)})), "incomplete; duration n[0-1]");
  std::vector<StoredRun> copies = in_order({fleet(2)});
  copies.emplace_back("copy.h5", copies[0].second);
  EXPECT_EQ(outcome(contract, copies), "incomplete; duration n[0-1]");
}

TEST(Contract, CountsOnlyTheTimeDuringWhichAHostWasUnderTest) {
  const auto loaded = [](const std::vector<Evidence>& runs,
                         const std::vector<Waiver>& waivers = {}) {
    const Results results =
        sign_off(in_order(runs), "", {.file = "a", .duration_seconds = 50}, waivers);
    return results.acceptance->requirements.at(1).worst;
  };
  Evidence early = fleet(1);
  Evidence overlapping = fleet(1);
  early.terms.started_seconds = 100;
  overlapping.terms.started_seconds = 104;
  EXPECT_EQ(loaded({early, overlapping}), "14 s");

  Evidence brief = fleet(1);
  for (Measurement& each : brief.measurements) each.time = 2;
  EXPECT_EQ(loaded({brief, fleet(1)}), "12 s");

  Evidence messages = fleet(1);
  messages.tallies = {{0, "network", 1}};
  EXPECT_EQ(loaded({messages, fleet(1)}), "10 s");

  Evidence wrong = fleet(1);
  wrong.incidents = {{0, "compute", Verdict::wrong, "a bit", 7}};
  EXPECT_EQ(loaded({wrong, fleet(1)}, {{"n0", "reseated"}}), "17 s");
}

TEST(Contract, NeedsEachHostToHaveBeenComparedWithItsBaseline) {
  Evidence older = fleet(2);
  older.terms.run = "older";
  const Contract contract{.file = "a",
                          .tolerance = 0.1,
                          .baseline_file = "old.h5",
                          .baseline = std::make_shared<Evidence>(older),
                          .classes = order().classes};
  Evidence run = fleet(2);
  run.terms.tolerance = 0.9;
  set_rate(run, 1, 99);
  const Requirement row = sign_off(in_order({run}), "", contract).acceptance->requirements.at(8);
  EXPECT_EQ(std::tuple(row.required, row.worst, row.host, row.met),
            std::tuple("within 10% of old.h5", "GPU fp64 rate at 99.0%", "n1", true));
  EXPECT_NEAR(row.margin, 0.1, 1e-9);
  set_rate(run, 1, 80);
  EXPECT_EQ(outcome(contract, in_order({run})), "slow; compute check n1; baseline n1");
  run.devices[1].group = "another size";
  EXPECT_EQ(outcome(contract, in_order({run})), "incomplete; baseline n1");
  EXPECT_EQ(outcome(contract, in_order({older})), "incomplete; baseline n[0-1]");
}

TEST(Contract, BlamesNoHostForGpusThatItsRunWasDenied) {
  Contract contract = order();
  contract.classes[0].gpus = 4;
  Evidence run = fleet(2);
  run.nodes[0].denied_gpus = 3;
  run.nodes[1].nvml_gpus = 4;
  EXPECT_EQ(outcome(contract, in_order({run})), "incomplete; GPUs n[0-1]");
  run.nodes[0].denied_gpus = 2;
  EXPECT_THAT(summary(sign_off(in_order({run}), "", contract).acceptance->rulings),
              ElementsAre("missing n0", "incomplete n1"));
}

TEST(Contract, NeedsEachPrecisionAndEachFloorOnTheGpusThatAreInPlace) {
  Contract contract = order();
  contract.precisions = {"fp64", "bf16"};
  Evidence narrow = fleet(2);
  narrow.terms.precisions = {"bf16"};
  narrow.measurements.clear();
  EXPECT_EQ(outcome(contract, in_order({fleet(2)})), "incomplete; precision bf16 n[0-1]");
  EXPECT_EQ(outcome(contract, in_order({fleet(2), narrow})), "pass");
  narrow.devices[1].id = "GPU-new";
  EXPECT_EQ(outcome(contract, in_order({fleet(2), narrow})),
            "incomplete; precision fp64 n1; other findings n1; GPU fp64 rate n1");
}

TEST(Contract, RequiresTheChecksThatItNamesOrHasAFloorFor) {
  const std::vector<StoredRun> runs = in_order({only(fleet(1), "compute")});
  Contract contract{.file = "a", .classes = {{"all", "", 0, "", "", 0, 0}}};
  EXPECT_EQ(outcome(contract, runs), "incomplete; memory check n0; link check n0");
  contract.checks = {"compute"};
  EXPECT_EQ(outcome(contract, runs), "pass");
  contract.checks = {"compute", "network", "storage"};
  EXPECT_EQ(outcome(contract, runs), "incomplete; network check n0; storage check n0");

  Evidence lone = fleet(1);
  lone.measurements.insert(lone.measurements.end(), 3, {0, "network", "network-gbs", 50});
  contract.checks.clear();
  contract.floors = {{"all", "network-gbs", 10}};
  EXPECT_EQ(outcome(contract, in_order({lone})), "incomplete; network check n0; network rate n0");
}

TEST(Contract, MarksWhatIsMetOnlyByAWaiver) {
  Evidence failed = fleet(2);
  failed.incidents = {{1, "compute", Verdict::wrong, "a bit"}};
  const Results results = sign_off(in_order({failed, fleet(2)}), "", order(), {{"n1", "reseated"}});
  EXPECT_THAT(summary(results.acceptance->rulings), IsEmpty());
  std::vector<std::string> waived;
  for (const Requirement& each : results.acceptance->requirements) {
    if (each.waived) waived.push_back(each.name + " " + each.host);
  }
  EXPECT_THAT(waived, ElementsAre("compute check n1"));
  EXPECT_THAT(results.acceptance->rulings, Contains(testing::Field(&Ruling::waiver, "reseated")));
}

}  // namespace
}  // namespace rowgemm::accept
