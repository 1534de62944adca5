#include "cuda/kernels/deal.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace rowgemm::cuda {
namespace {

/// Runs a deal on paper. A piece starts when its worker is free, and must not have to wait.
void expect_sound(const Deal& deal) {
  struct Progress {
    int stage = 0;
    int worker = -1;
    int time = 0;
  };
  std::vector<Progress> tiles(deal.tiles);
  int longest = 0;
  for (int worker = 0; worker < deal.workers; ++worker) {
    int time = 0;
    int handed_on = 0;
    for (int turn = 0;; ++turn) {
      const Piece piece = deal.piece(worker, turn);
      if (piece.begin >= piece.end) break;
      Progress& tile = tiles.at(piece.tile);
      ASSERT_EQ(piece.begin, tile.stage);
      ASSERT_TRUE(piece.begin == 0 || tile.worker == worker - deal.team);
      // Only the last team's share can be short, and then it is not the one that ends last.
      time = std::max(time, tile.time) + piece.end - piece.begin;
      tile = {piece.end, worker, time};
      handed_on += piece.end < deal.stages ? 1 : 0;
    }
    ASSERT_LE(handed_on, 1) << "a block has one baton";
    longest = std::max(longest, time);
  }
  for (const Progress& tile : tiles) ASSERT_EQ(tile.stage, deal.stages);
  EXPECT_EQ(longest, deal.longest_stages());
}

TEST(Deal, RunsEveryTilesStagesOnceAndInOrder) {
  std::mt19937 random(5);
  const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    const int workers = up_to(140);
    const int tiles = up_to(5 * workers);
    const int stages = up_to(trial % 2 == 0 ? 4 : 300);
    SCOPED_TRACE(trial);
    expect_sound(Deal::in_waves(tiles, stages, workers));
    if (tiles > workers) expect_sound(Deal::in_teams(tiles, stages, workers, up_to(workers)));
  }
}

constexpr std::array<TileShape, 3> three_shapes{{{128, 256, 100, 2}, {128, 128, 80}, {64, 64, 50}}};
constexpr Tuning some_tuning{.stage_depth = 64, .band_rows = 2048, .hand_over_depth = 400};

TEST(Deal, SmallThinAndRaggedProductsGetSmallerTiles) {
  const auto chosen = [&](Index rows, Index columns) {
    return best_choice(three_shapes, some_tuning, {rows, columns, 4096}, 132, false).shape;
  };
  EXPECT_EQ(chosen(8192, 8192), 0);
  EXPECT_EQ(chosen(2048, 2048), 0);
  EXPECT_EQ(chosen(2049, 2048), 1);  // or a second wave would be nearly empty
  EXPECT_EQ(chosen(128, 16384), 1);
  EXPECT_EQ(three_shapes[0].clusters(3 * 128, 5 * 256), 5 + 3);
  EXPECT_EQ(chosen(512, 512), 2);
}

TEST(Deal, ATileThatIsSlowToStoreIsTakenOnlyForDeepProducts) {
  constexpr std::array<TileShape, 2> shapes{
      {{128, 256}, {.m = 256, .n = 192, .percent = 103, .store_depth = 100}}};
  const auto chosen = [&](Index depth) {  // both shapes fill their waves
    return best_choice(shapes, some_tuning, {8448, 6144, depth}, 132, true).shape;
  };
  EXPECT_EQ(chosen(3000), 0);
  EXPECT_EQ(chosen(4000), 1);
}

TEST(Deal, ARelayFillsTheLastWaveWhereThatIsWorthAHandOver) {
  const auto deal = [&](Shape shape) {
    return best_choice(std::span(three_shapes).first(1), some_tuning, shape, 132, true).deal;
  };
  EXPECT_LT(deal({3072, 3072, 6400}).longest_stages(), 2.25 * 100);  // 144 tiles on 66 clusters
  EXPECT_EQ(deal({3072, 3072, 256}).teams, 0);
  EXPECT_EQ(deal({3072, 2816, 6400}).teams, 0);  // two full waves
}

TEST(Deal, BandsAreNearlyEqual) {
  EXPECT_EQ(even_band(1, 8), 1);
  EXPECT_EQ(even_band(10, 8), 10);
  EXPECT_EQ(even_band(17, 8), 9);
  EXPECT_EQ(even_band(64, 8), 8);
}

}  // namespace
}  // namespace rowgemm::cuda
