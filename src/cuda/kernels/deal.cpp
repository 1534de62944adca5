#include "cuda/kernels/deal.hpp"

#include <cmath>

namespace rowgemm::cuda {
namespace {

/// Teams that are out of step fetch the same operands from memory again. For workers that run
/// alone, that costs this part of a tile's time.
constexpr double lone_worker_loss = 0.2;

/// With more, the relay's stages could not be counted in 32 bits.
constexpr Index most_relay_stages = Index{1} << 20;

}  // namespace

TileChoice best_choice(std::span<const TileShape> shapes, const Tuning& tuning, Shape product,
                       int multiprocessors, bool may_relay) {
  TileChoice best{.deal = {}, .cost = INFINITY};
  const auto stages = static_cast<int>(divide_up(product.k, tuning.stage_depth));
  may_relay = may_relay && tuning.hand_over_depth > 0 && stages <= most_relay_stages;
  for (std::size_t index = 0; index < shapes.size(); ++index) {
    const TileShape& shape = shapes[index];
    const int tiles = shape.clusters(product.m, product.n);
    const int workers = multiprocessors * shape.together / shape.blocks();
    const double even_stages = real(Index{tiles} * stages) / workers;
    const auto consider = [&](const Deal& deal, double extra_depth) {
      const double depth =
          std::lerp(even_stages, deal.longest_stages(), tuning.idle_loss) * tuning.stage_depth +
          real(Index{tiles} * shape.store_depth) / workers + extra_depth;
      const double cost = depth * shape.m * shape.n * shape.together / shape.percent;
      if (cost < best.cost) best = {index, deal, cost};
    };
    consider(Deal::in_waves(tiles, stages, workers), 0);
    for (int team = workers / 2; may_relay && tiles > workers && team > 0; --team) {
      consider(Deal::in_teams(tiles, stages, workers, team),
               tuning.hand_over_depth + lone_worker_loss * real(product.k) / team);
    }
  }
  return best;
}

}  // namespace rowgemm::cuda
