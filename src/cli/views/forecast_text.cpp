#include "cli/views/forecast_text.hpp"

#include "cli/views/table.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

/// A grid's ranks differ by a row here and a column there, which is not worth many lines.
constexpr std::size_t most_kinds_of_rank = 8;

std::string ranks_table(const Forecast& forecast) {
  std::vector<Row> rows{{"rank", "rows", "columns", "depth", "host memory", "GPU memory",
                         "from network", "upload", "download", "compute"}};
  const auto bytes = [](auto count) { return count > 0 ? bytes_text(count) : ""; };
  Index first = 0;
  for (const RankForecast& rank : forecast.ranks) {
    append_rank(rows, first, rank.rank,
                {std::to_string(rank.block.rows), part_text(rank.block.columns, forecast.n),
                 part_text(rank.block.depth, forecast.k), bytes(rank.host_bytes),
                 bytes(rank.device_bytes), bytes(rank.network_bytes), bytes(rank.upload_bytes),
                 bytes(rank.download_bytes), seconds_text(rank.compute_seconds)});
    if (rows.size() <= 1 + most_kinds_of_rank) continue;
    rows.pop_back();
    return table_text(rows, "  ") +
           formatted("  ... and {}: --json lists all\n",
                     counted(std::ssize(forecast.ranks) - rank.rank, "more rank"));
  }
  return table_text(rows, "  ");
}

std::string scaling_table(const std::vector<Scaling>& scaling) {
  std::vector<Row> rows{{"ranks", "grid", "time", "efficiency", "limit"}};
  for (const Scaling& each : scaling) {
    rows.push_back({std::to_string(each.ranks), each.grid, seconds_text(each.seconds),
                    formatted("{:.1f}%", 100 * each.efficiency), each.bottleneck});
  }
  return table_text(rows, "  ");
}

}  // namespace

std::string forecast_text(const Forecast& forecast, const Rates& rates, const std::string& origin) {
  std::string text = formatted(
      "C ({0}×{1}) = A ({0}×{2}) · B ({2}×{1}) in {3}, on {4} and {5}\n{6}", forecast.m, forecast.n,
      forecast.k, forecast.precision, counted(std::ssize(forecast.ranks), "rank"),
      counted(forecast.nodes, "node"), ranks_table(forecast));
  const bool emulated = forecast.precision == name_of(Precision::fp64_emulated);
  std::string links;
  if (std::ranges::any_of(forecast.ranks, &RankForecast::device_bytes)) {
    links += formatted("; host link {:g} GB/s", rates.link_gbs);
  }
  if (forecast.nodes > 1 || forecast.scaling.size() > 1) {
    links += formatted("; network {:g} GB/s", rates.assumed_network_gbs());
  }
  const Scaling& first = forecast.scaling.front();
  text += table_text(
      {{"assuming", formatted("{} per rank, {}{}", rate_text(rates.device_gflops), origin, links)},
       {"steps", formatted("grid {}, {} of {}, in panels {} deep", first.grid,
                           counted(forecast.passes, "pass", "passes"),
                           counted(forecast.tiles, "tile"), forecast.panel_depth)},
       {"disk", bytes_text(forecast.disk_bytes) + " for C"},
       {"predicted",
        formatted("{} from host memory to host memory, {}{}, {:.1f}% of the kernels' rate",
                  seconds_text(forecast.seconds), rate_text(forecast.gflops),
                  emulated ? " (emulated)" : "", 100 * first.efficiency)},
       {"bottleneck", forecast.bottleneck}},
      "  ");
  if (forecast.scaling.size() > 1) text += "\n" + scaling_table(forecast.scaling);
  for (const std::string& note : forecast.notes) text += formatted("warning: {}\n", note);
  return text;
}

}  // namespace rowgemm::cli
