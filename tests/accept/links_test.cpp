#include <gmock/gmock.h>

#include <bit>
#include <cstdio>
#include <cstdlib>

#include "accept/host_list.hpp"
#include "accept/link_fleet.hpp"
#include "accept/links/rails.hpp"
#include "accept/signoff/sign_off.hpp"
#include "platform/clock.hpp"

namespace rowgemm::accept {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* unblamed = "slow  ";

std::string first_message(const Evidence& evidence) {
  return judge(evidence).rulings.front().message;
}

TEST(Rounds, PairsAreDisjointAndNewAndEveryEndMeetsThreeInFourRounds) {
  for (const Index count : {2, 3, 4, 5, 6, 7, 8, 9, 11, 64, 499, 2000}) {
    const std::vector<Round> rounds = shifted_rounds(count, few_rounds);
    ASSERT_LE(rounds.size(), 4);
    for (Index end = 0; end < count; ++end) {
      std::set<Index> met;
      for (const Round& round : rounds) {
        if (round[end] < 0) continue;
        ASSERT_NE(round[end], end);
        ASSERT_EQ(round[round[end]], end);
        ASSERT_TRUE(met.insert(round[end]).second);
      }
      ASSERT_GE(std::ssize(met), std::min<Index>(3, count - 1)) << end << " of " << count;
    }
  }
}

TEST(Rounds, OneForEachDoublingReachesEveryDistance) {
  const std::vector<Round> rounds = shifted_rounds(1024, 10);
  ASSERT_EQ(rounds.size(), 10);
  for (std::size_t number = 0; number < rounds.size(); ++number) {
    for (Index end = 0; end < 1024; ++end) ASSERT_EQ(rounds[number][end], end ^ (1 << number));
  }
}

TEST(Rails, JoinOnlyPortsThatShouldReachEachOther) {
  std::vector<RailEnd> ends;
  const auto add = [&](const char* host, const char* name, const char* network,
                       const char* address) {
    ends.push_back(
        {std::ssize(ends), host, name, address[0] == 0 ? "efa" : "tcp", network, address});
  };
  add("a", "eth0", "10.0.0.0/24", "1");  // One subnet joins ports whatever their names.
  add("b", "eno1", "10.0.0.0/24", "2");
  for (const char* host : {"a", "b"}) {  // Several ports on one network pair by name.
    for (const char* name : {"rdma0", "rdma1"}) add(host, name, "efa", "");
  }
  add("a", "up0", "10.1.0.0/31", "3");  // Routers join these two.
  add("b", "up0", "10.1.0.2/31", "4");
  add("a", "bmc", "169.254.0.0/24", "5");  // Each node has this address for itself.
  add("b", "bmc", "169.254.0.0/24", "5");
  add("a", "lone", "10.2.0.0/24", "6");
  EXPECT_THAT(rails_of(ends), UnorderedElementsAre(ElementsAre(0, 1), ElementsAre(2, 4),
                                                   ElementsAre(3, 5), ElementsAre(6, 7)));
}

TEST(Links, ASlowAdapterIsNamedAloneWhereverItIs) {
  for (const Index nodes : {3, 4, 5, 8}) {
    for (Index node = 0; node < nodes; ++node) {
      LinkFleet fleet(nodes, 2, node);
      // Three are too few for a median.
      if (nodes == 3) fleet.evidence.floors = {{"", "adapter-send-gbs", 40}};
      fleet.gbs[fleet.adapter(node, node % 2)] *= 0.7;
      EXPECT_THAT(named_parts(fleet.measure()),
                  ElementsAre(formatted("slow n{} ib{}", node, node % 2)));
    }
  }
}

TEST(Links, ASuspectMeetsOtherPartnersAndASoundFleetMeetsNoMore) {
  LinkFleet fleet(16, 1, 1);
  fleet.measure();
  EXPECT_EQ(fleet.rounds, few_rounds);
  // All of this end's first partners are slow, so it looks as slow as they are.
  LinkFleet unlucky(16, 1, 1);
  std::set<std::string> slow;
  for (const Round& round : shifted_rounds(16, few_rounds)) {
    unlucky.gbs[round[0]] *= 0.5;
    slow.insert(formatted("slow n{} ib0", round[0]));
  }
  EXPECT_EQ(named_parts(unlucky.measure()), slow);
}

TEST(Links, OneFastWindowExcusesNothing) {
  LinkFleet fleet(8, 1, 1);
  fleet.gbs[2] *= 0.7;
  Evidence& evidence = fleet.measure();
  for (const char* key : {"adapter-send-gbs", "adapter-receive-gbs"})
    evidence.measurements.push_back({2, "adapters", key, 50, 0, 3});
  EXPECT_THAT(named_parts(evidence), ElementsAre("slow n2 ib0"));
  EXPECT_THAT(first_message(evidence),
              AllOf(HasSubstr("adapter-names = \"ib0\""), HasSubstr("srun --nodelist='n["),
                    HasSubstr("--only adapters")));
}

TEST(Links, ASlowPathBetweenTwoNodesBlamesNeither) {
  LinkFleet fleet(6, 1, 1);
  fleet.path = [](Index from, Index to, const Round&) { return from + to == 1 ? 20 : 100; };
  EXPECT_THAT(named_parts(fleet.measure()), ElementsAre(unblamed));
  EXPECT_THAT(first_message(fleet.evidence), HasSubstr("between n0 (ib0) and n1 (ib0)"));
}

TEST(Links, OtherWorkThatSlowsEveryWindowMakesNoPathSlow) {
  for (Index seed = 0; seed < 30; ++seed) {
    LinkFleet fleet(5 + seed % 4, 2, seed);
    fleet.busy = 0.3;
    EXPECT_THAT(named_parts(fleet.measure()), IsEmpty()) << seed;
  }
}

TEST(Links, NobodyIsBlamedWithoutTwoSoundPartners) {
  for (const Index nodes : {2, 8}) {
    LinkFleet fleet(nodes, 1, 1);
    fleet.evidence.floors = {{"", "adapter-send-gbs", 60}};
    EXPECT_THAT(summary(judge(fleet.measure()).rulings), ElementsAre("slow "));
  }
}

// The journals of a run that was killed end in different places, and some are empty.
TEST(Links, MeetingsThatOnlyOneEndRecordedBlameNoSoundNode) {
  for (Index seed = 0; seed < 300; ++seed) {
    const Index nodes = 2 + seed % 7;
    LinkFleet fleet(nodes, 2, seed);
    if (seed % 2 == 0) fleet.gbs[0] *= 0.7;
    Evidence& evidence = fleet.measure();
    evidence.terms.finished = false;
    std::mt19937_64 choice(seed);
    std::vector<Index> rows_left(nodes);
    for (Index& rows : rows_left) rows = choice() % 3 == 0 ? 0 : static_cast<Index>(choice() % 90);
    std::erase_if(evidence.measurements, [&](const Measurement& each) {
      return rows_left[evidence.devices[each.device].rank]-- <= 0;
    });
    for (const Ruling& ruling : judge(evidence).rulings) {
      if (ruling.verdict != Verdict::slow || ruling.host.empty()) continue;
      EXPECT_TRUE(seed % 2 == 0 && ruling.host == "n0") << seed << ": " << ruling.message;
    }
  }
}

TEST(Links, AGroupBehindABadUplinkIsNamedAndNoNodeIsBlamed) {
  struct Case {
    Index nodes, first, last;
    double uplink;  ///< in adapters' rates, which all pairs that cross it share
  };
  for (const Case& each : {Case{8, 5, 7, 0.5}, Case{8, 0, 3, 0.5}, Case{8, 0, 3, 1},
                           Case{6, 2, 3, 0.3}, Case{64, 18, 24, 0.5}, Case{256, 64, 95, 8}}) {
    const auto inside = [&](Index node) { return node >= each.first && node <= each.last; };
    LinkFleet fleet(each.nodes, 1, 1);
    fleet.path = [&](Index from, Index to, const Round& round) {
      double crossing = 0;
      for (Index node = each.first; node <= each.last; ++node)
        crossing += round[node] >= 0 && !inside(round[node]) ? 1 : 0;
      return LinkFleet::nominal_gbs * (inside(from) == inside(to) ? 2 : each.uplink / crossing);
    };
    fleet.measure(std::max(few_rounds, static_cast<Index>(std::bit_width(each.nodes - 1UL))));
    EXPECT_THAT(summary(judge(fleet.evidence).rulings), ElementsAre("slow ")) << each.nodes;
    // Either of two halves may be called the group.
    const bool half = 2 * (each.last + 1 - each.first) == each.nodes;
    EXPECT_THAT(first_message(fleet.evidence),
                testing::ContainsRegex(formatted(R"(the group n\[({}-{}{})\] )", each.first,
                                                 each.last, half ? "|4-7" : "")));
  }
}

// The group is one of the machine's switches, whose uplink leaves a pair half of the rate.
TEST(Links, NoNodeIsBlamedForAnUplinkOnAnyMachine) {
  for (Index seed = 0; seed < 60; ++seed) {
    std::mt19937_64 random(seed);
    const auto size = static_cast<Index>(2 + random() % 31);
    const auto switches = static_cast<Index>(3 + random() % 4);
    const auto bad = static_cast<Index>(random() % switches);
    LinkFleet fleet(size * switches, 1, seed);
    fleet.path = [&](Index from, Index to, const Round&) {
      return (from / size == bad) == (to / size == bad) ? 100 : 24;
    };
    const auto doublings = static_cast<Index>(std::bit_width(size * switches - 1UL));
    fleet.measure(std::max(few_rounds, doublings));
    EXPECT_THAT(named_parts(fleet.evidence), ElementsAre(unblamed)) << seed;
    std::set<std::string> behind;
    for (Index node = bad * size; node < (bad + 1) * size; ++node)
      behind.insert(formatted("n{}", node));
    EXPECT_THAT(first_message(fleet.evidence), HasSubstr("the group " + fold_hosts(behind) + " "))
        << switches << " switches";
  }
}

TEST(Links, ANodeAmongThoseOfASlowerClassMeetsItsLike) {
  LinkFleet fleet(48, 1, 1);
  for (Index node = 0; node < 48; ++node) {
    fleet.evidence.nodes[node].node_class = node % 11 == 0 ? "fast" : "slow";
    fleet.gbs[node] *= node % 11 == 0 ? 1 : 0.25;
  }
  fleet.evidence.floors = {{"fast", "adapter-send-gbs", 40}};
  EXPECT_THAT(named_parts(fleet.measure()), IsEmpty());
}

TEST(Links, ASlowNodeNamesItsNetworkAndNotItsGpu) {
  Evidence evidence = fleet(4);
  for (Index end = 0; end < 4; ++end) {
    for (Index other = 0; other < 4; ++other) {
      const double gbs = end == 2 || other == 2 ? 20 : 40;
      evidence.measurements.insert(evidence.measurements.end(), end == other ? 0 : least_windows,
                                   {end, "network", "network-gbs", gbs, 0, other});
    }
  }
  EXPECT_THAT(named_parts(evidence), ElementsAre("slow n2 network"));
}

TEST(Links, UplinksThatAreOversubscribedEverywhereGetOnlyANote) {
  LinkFleet fleet(128, 1, 1);
  fleet.path = [](Index from, Index to, const Round&) { return from / 16 == to / 16 ? 100 : 24; };
  const Judgement judgement = judge(fleet.measure());
  EXPECT_THAT(summary(judgement.rulings), IsEmpty());
  EXPECT_THAT(judgement.notes, Contains(HasSubstr("oversubscribed")));
}

TEST(Links, AManagementPortIsHeldNeitherToTheFastPortsNorToTheirFloor) {
  for (const char* names : {"", "ib0"}) {
    LinkFleet fleet(5, 2, 1);
    fleet.evidence.classes.emplace_back().name = "a";
    fleet.evidence.classes.back().adapter_names = names;
    for (NodeFacts& node : fleet.evidence.nodes) node.node_class = "a";
    fleet.evidence.floors = {{"a", "adapter-send-gbs", 40}, {"a", "adapter-latency-us", 3}};
    for (Index node = 0; node < 5; ++node) {
      fleet.gbs[fleet.adapter(node, 1)] = 0.12;
      fleet.evidence.ports[fleet.adapter(node, 1)].gbs = 0.125;
    }
    EXPECT_THAT(named_parts(fleet.measure()), IsEmpty());
    fleet.evidence.floors.back().value = 1;
    EXPECT_THAT(named_parts(fleet.evidence), ElementsAre(unblamed));
  }
}

TEST(Links, ASignOffKeepsASlowAdapterOpenUntilItIsMeasuredSound) {
  const auto run = [](double loss, const char* time) {
    LinkFleet fleet(5, 2, 1);
    fleet.gbs[fleet.adapter(3, 1)] *= loss;
    return stored(fleet.measure(), time, 10);
  };
  Contract contract;
  contract.checks = {"adapters"};
  const Results open = sign_off({run(0.7, "1"), run(0.7, "2")}, "", contract);
  EXPECT_EQ(std::tuple(open.verdict, open.findings.at(0).part), std::tuple(Verdict::slow, "ib1"));
  EXPECT_EQ(sign_off({run(0.7, "1"), run(1, "2")}, "", contract).verdict, Verdict::pass);
}

TEST(Links, AContractHoldsTheAdaptersToItsOwnClass) {
  const auto unmet = [](const Evidence& run, const NodeClass& bought, double floor = 0) {
    Contract contract{.file = "site.toml", .checks = {"adapters"}, .classes = {bought}};
    if (floor > 0) contract.floors = {{"a", "adapter-send-gbs", floor}};
    const Results results = sign_off({stored(run, "1", 10)}, "", contract);
    std::string text(name_of(results.verdict));
    for (const Requirement& each : results.acceptance->requirements)
      text += each.met ? "" : "; " + each.name;
    return text;
  };
  const auto bought = [](Index count, const char* names, double gbs) {
    NodeClass each;
    each.name = "a";
    std::tie(each.adapters, each.adapter_names, each.adapter_gbs) = std::tie(count, names, gbs);
    return each;
  };
  LinkFleet sound(4, 2, 1);
  for (Index node = 0; node < 4; ++node) sound.gbs[sound.adapter(node, 1)] /= 2;
  const Evidence& run = sound.measure();
  EXPECT_EQ(unmet(run, bought(2, "ib[0-1]", 50)), "pass");
  EXPECT_EQ(unmet(run, bought(3, "", 0)), "missing; network ports");
  EXPECT_EQ(unmet(run, bought(0, "ib2", 0)), "missing; network ports");
  EXPECT_EQ(unmet(run, bought(0, "ib0", 100)), "slow; network ports");
  EXPECT_EQ(unmet(run, bought(0, "ib0", 0), 40), "pass");
  EXPECT_THAT(unmet(run, bought(0, "ib1", 0), 40), HasSubstr("adapter send rate"));

  // A run that never looked at the ports meets only a contract that expects none.
  Contract contract{.file = "site.toml", .classes = {bought(0, "", 0)}};
  EXPECT_EQ(sign_off({stored(fleet(2), "1", 10)}, "", contract).verdict, Verdict::pass);
  contract.classes = {bought(8, "", 0)};
  std::set<std::string> lacking;
  for (const Finding& each : sign_off({stored(fleet(2), "1", 10)}, "", contract).findings)
    lacking.insert(each.check);
  EXPECT_THAT(lacking, ElementsAre("adapters", "ports"));
}

// ROWGEMM_LINK_FLEETS=N makes N healthy fleets of 2,000 nodes, and a faulty one for every ten.
TEST(Links, NoiseBlamesNothingAndALossOfAFifthIsNamed) {
  const char* asked = std::getenv("ROWGEMM_LINK_FLEETS");
  const Index fleets = asked != nullptr ? std::stol(asked) : 2;
  const Index nodes = asked != nullptr ? 2000 : 200;
  Index flagged = 0;
  Index planted = 0;
  Index caught = 0;
  Index others = 0;
  double slowest = 0;
  for (Index seed = 0; seed < fleets; ++seed) {
    flagged += named_parts(LinkFleet(nodes, 8, seed).measure()).empty() ? 0 : 1;
    if (seed % 10 != 0) continue;
    LinkFleet faulty(nodes, 8, fleets + seed);
    std::set<std::string> slow;
    std::mt19937_64 choice(seed);
    while (std::ssize(slow) < nodes / 4) {
      const auto node = static_cast<Index>(choice() % nodes);
      const auto rail = static_cast<Index>(choice() % 8);
      if (slow.insert(formatted("slow n{} ib{}", node, rail)).second)
        faulty.gbs[faulty.adapter(node, rail)] *= 0.8;
    }
    faulty.measure();
    const double start = now();
    for (const std::string& part : named_parts(faulty.evidence))
      ++(slow.contains(part) ? caught : others);
    slowest = std::max(slowest, now() - start);
    planted += std::ssize(slow);
  }
  std::puts(formatted("{} of {} healthy fleets had a finding; {} of {} losses were named, and {} "
                      "other parts; judging took up to {:.2f} s",
                      flagged, fleets, caught, planted, others, slowest)
                .c_str());
  EXPECT_LT(100 * flagged, fleets);
  EXPECT_GE(100 * caught, 99 * planted);
  EXPECT_EQ(others, 0);
}

}  // namespace
}  // namespace rowgemm::accept
