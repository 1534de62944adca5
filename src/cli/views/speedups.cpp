#include "cli/views/speedups.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cli/views/table.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

Shape shape_of(const Run& run) {
  return {run.m, run.n, run.k};
}

bool on_gpu(const Run& run) {
  return run.backend.find("cu") != std::string::npos;
}

std::string label_of(const Run& run) {
  return !run.ranks.empty() && run.ranks.front().kernel == "textbook" ? "textbook" : run.backend;
}

/// A run's three times: the kernel alone, with the copies, and with the GPU's start-up as well.
std::array<double, 3> gpu_seconds(const Run& run, const std::vector<Run>& runs) {
  double kernel = 0;
  for (const Share& share : run.ranks)
    kernel = std::max(kernel, phase_seconds(run, "compute", share.rank));
  double startup = 0;
  for (const Run& each : runs) startup = std::max(startup, each.startup_seconds);
  return {kernel, run.seconds, run.seconds + startup};
}

/// The time of the fastest CPU back end on the same product. If all of them were dropped before
/// this size, it is estimated from their best rate.
double cpu_seconds(const Run& like, const std::vector<Run>& runs) {
  double measured = std::numeric_limits<double>::infinity();
  double best_gflops = 0;
  for (const Run& run : runs) {
    if (on_gpu(run) || run.precision != like.precision) continue;
    if (shape_of(run) == shape_of(like)) measured = std::min(measured, run.seconds);
    best_gflops = std::max(best_gflops, run.gflops);
  }
  const double flops = in_numbers(shape_of(like), names_complex(like.precision)).flops();
  return std::isfinite(measured) || best_gflops == 0 ? measured : flops / best_gflops / 1e9;
}

/// The distinct values of `key`, in the order of the runs.
template <class Key>
auto distinct(const std::vector<Run>& runs, Key key) {
  std::vector<decltype(key(runs.front()))> values;
  for (const Run& run : runs) {
    if (std::ranges::count(values, key(run)) == 0) values.push_back(key(run));
  }
  return values;
}

/// The side of the square product with as many operations.
Index size_of(const Run& run) {
  return std::llround(std::cbrt(shape_of(run).flops() / 2));
}

std::string times(double ratio) {
  return ratio < 100 ? formatted("{:.3g}", ratio) : formatted("{:.0f}", ratio);
}

std::string size_text(Index size) {
  return size > 0 ? formatted("from {}", size) : "at none of these sizes";
}

}  // namespace

std::vector<BreakEven> find_break_even(const std::vector<Run>& runs) {
  std::vector<BreakEven> found;
  const auto series_of = [](const Run& run) { return std::pair(run.precision, label_of(run)); };
  for (const auto& series : distinct(runs, series_of)) {
    std::vector<const Run*> largest_first;
    for (const Run& run : runs) {
      const bool comparable =
          on_gpu(run) && run.timed != "resident" && std::isfinite(cpu_seconds(run, runs));
      if (comparable && series_of(run) == series) largest_first.push_back(&run);
    }
    if (largest_first.empty()) continue;
    std::ranges::sort(largest_first, std::greater{}, [](const Run* run) { return size_of(*run); });
    std::array<Index, 3> sizes{};
    for (std::size_t way = 0; way < sizes.size(); ++way) {
      for (const Run* run : largest_first) {
        if (gpu_seconds(*run, runs)[way] >= cpu_seconds(*run, runs)) break;
        sizes[way] = size_of(*run);
      }
    }
    found.push_back({series.first, series.second, sizes[0], sizes[1], sizes[2]});
  }
  return found;
}

std::string speedups_text(const Results& results) {
  const std::vector<Run>& runs = results.runs;
  const std::vector<std::string> labels = distinct(runs, label_of);
  if (labels.size() < 2) return "";
  std::vector<Row> rows{{"size", "precision", "over"}};
  for (const std::string& label : labels) {
    rows.front().insert(rows.front().end(), {label + " kernel", label, "with start-up"});
  }
  const auto case_of = [](const Run& run) { return std::pair(run.precision, shape_of(run)); };
  for (const auto& product : distinct(runs, case_of)) {
    Row row(rows.front().size());
    const Run* base = nullptr;
    for (const Run& run : runs) {
      if (case_of(run) != product) continue;
      if (base == nullptr) base = &run;
      const auto column =
          3 + 3 * (std::find(labels.begin(), labels.end(), label_of(run)) - labels.begin());
      const std::array<double, 3> seconds = gpu_seconds(run, runs);
      for (Index way = 0; way < 3; ++way) {
        if (way == 1 || (on_gpu(run) && run.timed != "resident"))
          row[column + way] = times(base->seconds / seconds[way]);
      }
      row[0] = shape_text(product.second);
      row[1] = product.first;
      row[2] = label_of(*base);
    }
    rows.push_back(row);
  }
  std::string text = "Speed-ups\n" + table_text(rows, "  ");
  for (const BreakEven& each : results.break_even) {
    text += formatted(
        "In {}, {} beats the best CPU back end\n  kernel alone     {}\n  with the copies  {}\n"
        "  with start-up    {}\n",
        each.precision, each.backend, size_text(each.kernel), size_text(each.with_copies),
        size_text(each.with_startup));
  }
  return text + "\n";
}

}  // namespace rowgemm::cli
