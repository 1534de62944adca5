#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "plan/choice.hpp"
#include "plan/forecast.hpp"
#include "plan/schedule.hpp"

namespace rowgemm {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

PlanRequest cluster(Shape shape, Index nodes, Index per_node = 1, double network_gbs = 0) {
  PlanRequest request{shape, Precision::fp64, {}, {30, 0, 54, network_gbs, per_node}};
  for (Index rank = 0; rank < nodes * per_node; ++rank) {
    request.ranks.push_back({1, 1000 * gib, 0, static_cast<int>(rank / per_node)});
  }
  return request;
}

std::string chosen(const PlanRequest& request) {
  return grid_text(make_plan(request).grid);
}

TEST(Grid, IsReadOrRefusedWithTheNearestThatFit) {
  EXPECT_EQ(grid_text(parse_grid("4x2")), "4x2x1");
  EXPECT_EQ(grid_text(parse_grid("1X2X16")), "1x2x16");
  for (const char* bad : {"", "4", "4x", "x4", "0x4", "-1x4", "2x2x2x2", "2x2x", "2*2", "2.5x2",
                          "99999999999999999999x1", "2x2 "}) {
    EXPECT_THAT([&] { parse_grid(bad); }, ThrowsMessage<Error>(HasSubstr("RxC"))) << bad;
  }
  require_fit({4, 4}, 18);
  EXPECT_THAT([] { require_fit({4, 4}, 12); }, ThrowsMessage<Error>(HasSubstr("4x3x1, 3x4x1")));
  EXPECT_THAT([] { require_fit({2, 3}, 7); }, ThrowsMessage<Error>(HasSubstr("1x7x1")));
}

TEST(Grid, CountsTheGroupsOfAnyRunOfSeats) {
  for (const Grid grid : {Grid{6, 5, 3, 2}, Grid{6, 1, 2, 3}, Grid{1, 7, 2}, Grid{4, 3, 1, 4}}) {
    for (Index first = 0; first < grid.size(); ++first) {
      EXPECT_EQ(grid.seat(grid.cell(first)), first);
      std::set<std::pair<Index, Index>> rows;
      std::set<std::pair<Index, Index>> columns;
      for (Index last = first; last < grid.size(); ++last) {
        const Cell cell = grid.cell(last);
        rows.emplace(cell.depth, cell.row);
        columns.emplace(cell.depth, cell.column);
        ASSERT_EQ(grid.row_groups_in({first, last + 1}), std::ssize(rows));
        ASSERT_EQ(grid.column_groups_in({first, last + 1}), std::ssize(columns));
      }
    }
  }
}

TEST(Circuit, BringsEachEntryIntoEachNodeOnceAndNeighboursAgreeOnTheOrder) {
  for (int trial = 0; trial < 100; ++trial) {
    std::mt19937_64 random(trial);
    const int ranks = 2 + static_cast<int>(random() % 11);
    const Box panel{{100, 484}, {0, 1 + static_cast<Index>(random() % 9000)}};
    std::vector<Circuit::Member> members;
    members.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      members.push_back({rank, static_cast<int>(random() % 4),
                         trial % 2 == 0 ? Box{{0, 999}, part_of(panel.columns, ranks, rank)}
                                        : Box{part_of({0, 999}, ranks, rank), panel.columns}});
    }
    std::map<std::pair<int, int>, std::vector<Box>> sent;
    std::map<std::pair<int, int>, std::vector<Box>> received;
    std::map<int, Index> entries_in;
    for (const Circuit::Member& member : members) {
      for (const auto& [box, from, to] :
           Circuit(members, member.rank).parcels(panel, Precision::fp64)) {
        const Index entries = box.rows.size() * box.columns.size();
        ASSERT_TRUE(8 * entries <= parcel_bytes || (from < 0 && to < 0));
        entries_in[member.node] += entries;
        if (to >= 0) sent[{member.rank, to}].push_back(box);
        if (from >= 0) received[{from, member.rank}].push_back(box);
        ASSERT_TRUE(from >= 0 ? members[from].node != member.node
                              : overlap(box, member.owned) == box);
      }
    }
    ASSERT_EQ(sent, received);
    for (const Circuit::Member& member : members) {
      ASSERT_EQ(entries_in[member.node], panel.rows.size() * panel.columns.size());
    }
  }
}

TEST(Circuit, GivesEveryRankOfANodeAnEqualShareToCarry) {
  std::vector<Circuit::Member> members;
  members.reserve(12);
  for (int rank = 0; rank < 12; ++rank) {
    members.push_back({rank, rank / 4, {{0, 384}, part_of({0, 1200}, 12, rank)}});
  }
  for (int rank = 0; rank < 12; ++rank) {
    const auto parcels = Circuit(members, rank).parcels({{0, 384}, {0, 1200}}, Precision::fp64);
    Index sent = 0;
    for (const Parcel& parcel : parcels) {
      if (parcel.to < 0) continue;
      EXPECT_EQ(parcel.to, (rank + 4) % 12);
      sent += parcel.box.rows.size() * parcel.box.columns.size();
    }
    EXPECT_EQ(sent, 2 * 384 * 100);
  }
}

TEST(Choice, SparesAnUnknownNetwork) {
  EXPECT_EQ(chosen(cluster({2048, 2048, 2048}, 16)), "4x4x1");
  EXPECT_EQ(chosen(cluster({4096, 4096, 512}, 16)), "4x4x1");
  EXPECT_EQ(chosen(cluster({16384, 1024, 1024}, 16)), "16x1x1");
  EXPECT_EQ(chosen(cluster({1024, 16384, 1024}, 16)), "1x16x1");
  EXPECT_EQ(chosen(cluster({512, 512, 32768}, 16)), "1x1x16");
}

TEST(Choice, SparesAGpusLinkWhereTheNetworkLosesNothingByIt) {
  const auto on_gpus = [](Shape shape, Index ranks, Index device_bytes) {
    PlanRequest request = cluster(shape, divide_up(ranks, 8), 8);
    request.ranks.resize(ranks);
    request.rates.device_gflops = 54e3;
    for (Capacity& rank : request.ranks) rank.device_bytes = device_bytes;
    return request;
  };
  EXPECT_EQ(chosen(on_gpus({32768, 32768, 32768}, 64, 76 * gib)), "8x8x1");

  PlanRequest wide = on_gpus({60'000, 2'000'000, 60'000}, 16, 20 * gib);
  wide.grid = {1, 16};
  EXPECT_EQ(make_plan(wide).tiling.column_tiles, 1);
}

TEST(Choice, KeepsRowBlocksWhereverTheyAreAsFastOrTheRanksDiffer) {
  const Shape shape{8192, 8192, 8192};
  EXPECT_EQ(chosen(cluster(shape, 1, 16)), "16x1x1");
  EXPECT_EQ(chosen(cluster(shape, 16, 1, 25)), "16x1x1");
  EXPECT_EQ(chosen(cluster(shape, 16, 1, 0.1)), "4x4x1");
  PlanRequest unlike = cluster(shape, 16);
  unlike.ranks[3].device_bytes = gib;
  EXPECT_EQ(chosen(unlike), "16x1x1");
  unlike = cluster(shape, 16);
  unlike.ranks[3].weight = 2;
  EXPECT_EQ(chosen(unlike), "16x1x1");
  unlike.grid = {4, 4};
  EXPECT_THAT([&] { make_plan(unlike); }, ThrowsMessage<Error>(HasSubstr("--grid 16x1")));
}

TEST(Choice, UsesSevenEighthsOfAnyCountOfRanksAndNamesTheRest) {
  for (Index ranks = 1; ranks <= 70; ++ranks) {
    for (const Shape shape : {Shape{3000, 3000, 3000}, Shape{2, 5000, 5000}, Shape{3, 2, 99999}}) {
      const Plan plan = make_plan(cluster(shape, ranks));
      ASSERT_GE(8 * plan.workers(), 7 * ranks) << grid_text(plan.grid);
      ASSERT_EQ(idle_note(plan).empty(), plan.grid.size() == ranks);
    }
  }
  EXPECT_EQ(idle_note(make_plan(cluster({3000, 3000, 3000}, 17))),
            "the grid 4x4x1 leaves 1 of 17 ranks idle: 16");
}

TEST(Choice, GivesANodeTheSameTrafficHoweverManyRanksItHas) {
  const auto most_bytes = [](const PlanRequest& request) {
    return std::ranges::max(forecast(request).ranks, {}, &RankForecast::network_bytes)
        .network_bytes;
  };
  for (const Shape shape :
       {Shape{2048, 2048, 2048}, Shape{16384, 1024, 1024}, Shape{512, 512, 32768}}) {
    for (const Index per_node : {2, 4, 6}) {
      EXPECT_NEAR(most_bytes(cluster(shape, 4, per_node)) / most_bytes(cluster(shape, 4)), 1, 0.01);
    }
  }
}

TEST(Forecast, ShowsThePriceOfOneChainThroughTheDepthGroups) {
  PlanRequest request = cluster({256, 256, 10'000'000}, 1, 4);
  request.grid = {1, 1, 4};
  const Forecast predicted = forecast(request);
  EXPECT_EQ(predicted.tiles, 4);
  EXPECT_NEAR(predicted.scaling.front().efficiency, 4.0 / (4 + 4 - 1), 0.001);
}

TEST(Forecast, CountsEachCrossingOfATileOnce) {
  // With arithmetic for free, T tiles cross D - 1 wires in the time of T + D - 2 crossings.
  PlanRequest request = cluster({512, 512, 32768}, 16, 1, 1e-5);
  request.rates.device_gflops = 1e6;
  request.grid = {1, 1, 16};
  const Forecast predicted = forecast(request);
  const double crossing = 512 * 512 * 8 / 1e4 / real(predicted.tiles);
  EXPECT_NEAR(predicted.seconds / crossing, real(predicted.tiles + 16 - 2), 0.01);
}

}  // namespace
}  // namespace rowgemm
