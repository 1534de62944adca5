#include "cli/views/results_text.hpp"

#include <algorithm>
#include <set>

#include "cli/views/acceptance_text.hpp"
#include "cli/views/console.hpp"
#include "cli/views/speedups.hpp"
#include "cli/views/table.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

/// Longer lists are cut. JSON and HDF5 have them whole.
constexpr std::size_t most_lines = 12;

std::string more_text(std::size_t total, std::string_view what) {
  if (total <= most_lines) return "";
  return formatted("... and {} more {}: --json lists all\n", total - most_lines, what);
}

/// The ranks to list, in order of rank. If there are too many, these are the slowest at computing.
std::vector<Share> shares_to_show(const Run& run) {
  std::vector<Share> shares = run.ranks;
  std::ranges::stable_sort(shares, std::greater{}, [&](const Share& share) {
    return phase_seconds(run, "compute", share.rank);
  });
  shares.resize(std::min(shares.size(), most_lines));
  std::ranges::sort(shares, {}, &Share::rank);
  return shares;
}

std::string kernel_text(const Share& share) {
  if (share.grid_blocks == 0) return share.kernel;
  return formatted("{} <<<{}, {}>>>", share.kernel, share.grid_blocks, share.block_threads);
}

std::string shares_text(const Run& run) {
  const Row phases{"compute", "upload", "download", "wait"};
  std::vector<Row> rows{{"rank", "rows", "columns", "depth", "kernel"}};
  rows.front().insert(rows.front().end(), phases.begin(), phases.end());
  rows.front().emplace_back(run.emulated ? "computing at (emulated)" : "computing at");
  for (const Share& share : shares_to_show(run)) {
    const Block& block = share.block;
    Row& row = rows.emplace_back(Row{std::to_string(share.rank), std::to_string(block.rows),
                                     part_text(block.columns, run.n), part_text(block.depth, run.k),
                                     block.rows > 0 ? kernel_text(share) : "idle"});
    for (const std::string& phase : phases) {
      const double seconds = phase_seconds(run, phase, share.rank);
      row.push_back(seconds > 0 ? seconds_text(seconds) : "");
    }
    const double compute = phase_seconds(run, "compute", share.rank);
    const double flops = in_numbers(block.shape(), names_complex(run.precision)).flops();
    row.push_back(compute > 0 ? rate_text(flops / compute / 1e9) : "");
  }
  const std::string more = more_text(run.ranks.size(), "ranks that took less time");
  return table_text(rows, "  ") + (more.empty() ? "" : "  " + more);
}

std::string timed_text(const Run& run) {
  const std::size_t repeats = run.timings.empty() ? 1 : run.timings.front().seconds.size();
  const char* what = run.timed == "resident"       ? "for the kernel alone, operands resident"
                     : run.timed == "host-to-host" ? "from host memory to host memory"
                                                   : "from pinned host memory to host memory";
  return formatted("{} {}{}", seconds_text(run.seconds), what,
                   repeats > 1 ? formatted(", median of {}", repeats) : "");
}

std::string run_rate_text(const Run& run) {
  return rate_text(run.gflops) + (run.emulated ? " (emulated)" : "");
}

std::string route_text(const RouteShare& route) {
  return formatted(
      "{:.3g}% {}{}", 100 * route.share,
      route.moduli == 0 ? "in native fp64" : "with " + counted(route.moduli, "modulus", "moduli"),
      route.reason.empty() ? "" : formatted(" ({})", printable(route.reason)));
}

std::string routes_text(const Run& run, std::string_view separator) {
  std::vector<std::string> parts;
  parts.reserve(run.routes.size());
  for (const RouteShare& route : run.routes) parts.push_back(route_text(route));
  return joined(parts, separator);
}

std::string checked_text(const Verification& done, Index rows) {
  if (done.mode == "off") return "nothing (--verify off)";
  std::string text = formatted(
      "{} recomputed {}, at least one in every 128×128 tile;\n            {}",
      counted(done.samples, "entry", "entries"), done.exact ? "bit for bit" : "within rounding",
      done.rows_unchecked == 0 ? "a random residual over C"
                               : formatted("a random residual over {} of {} rows",
                                           std::max<Index>(0, rows - done.rows_unchecked), rows));
  if (done.products > 1) text += formatted("; the checksums of {} products", done.products);
  return text;
}

std::string escape_text(const Verification& done, Index rows) {
  if (done.mode == "off") return "any error";
  const std::string kind = done.products > 1 ? "an error that repeats exactly" : "an error";
  const std::string where = done.exact ? " outside those entries" : "";
  if (done.rows_unchecked >= rows) {
    return formatted("{}{}, of any size: the operands are not finite, or near overflow", kind,
                     where);
  }
  std::string text = formatted("{}{}, if below {:.2g}", kind, where, done.could_escape);
  if (done.rows_unchecked > 0) {
    text += formatted(", or of any size in {} not finite or near overflow",
                      counted(done.rows_unchecked, "row"));
  }
  return text;
}

std::string line_text(const Row& row) {
  return row_text(row, {7, 13, 7, 9, 14, 12, 16, 7, 1});
}

}  // namespace

std::string ranks_text(const std::vector<RankInfo>& ranks) {
  std::vector<Row> rows{{"rank", "host", "backend", "device", "threads", "why no GPU"}};
  std::set<std::string> hosts;
  Index first = 0;
  for (const RankInfo& rank : ranks) {
    hosts.insert(rank.host);
    append_rank(rows, first, rank.rank,
                {rank.host, rank.backend, rank.device, std::to_string(rank.threads), rank.reason});
  }
  const std::string more = more_text(rows.size() - 1, "lines");
  rows.resize(std::min(rows.size(), most_lines + 1));
  return formatted("{} on {}\n{}{}", counted(std::ssize(ranks), "rank"),
                   counted(std::ssize(hosts), "node"), table_text(rows, "  "), more);
}

std::string run_text(const Run& run) {
  std::string text = formatted("\nC ({}×{}) = A ({}×{}) · B ({}×{}) in {}{}\n", run.m, run.n, run.m,
                               run.k, run.k, run.n, run.precision,
                               run.passes > 1 ? formatted(", in {} passes", run.passes) : "");
  text += shares_text(run);
  if (run.ranks.size() > 1) text += formatted("  grid      {}\n", printable(run.grid));
  text += formatted("  rate      {}: {}\n", run_rate_text(run), timed_text(run));
  if (run.forecast && run.ranks.size() > 1) {
    text += formatted("  forecast  {} at that rate of computing and a network of {:g} GB/s\n",
                      seconds_text(run.forecast->seconds), run.forecast->network_gbs);
  }
  if (run.draw) {
    text += formatted("  GPU       {:.0f} MHz and {:.0f} W\n", run.draw->clock_mhz,
                      run.draw->power_watts);
  }
  if (!run.routes.empty())
    text += formatted("  routes    {}\n", routes_text(run, "\n            "));
  if (run.peer) {
    text += formatted("  peer      {} with {}: ours is {:.3f} times that\n",
                      rate_text(run.peer->gflops), run.peer->name, run.peer->ratio);
  }
  return text + formatted("  checksum  {}\n  checked   {}\n  unseen    {}\n", run.checksum,
                          checked_text(run.verification, run.m),
                          escape_text(run.verification, run.m));
}

std::string run_heading() {
  return "\n" + line_text({"size", "precision", "backend", "time", "rate", "timed", "checksum",
                           "verdict", "kernel"});
}

std::string run_line(const Run& run) {
  const auto busy = std::find_if(run.ranks.begin(), run.ranks.end(),
                                 [](const Share& share) { return share.block.rows > 0; });
  std::string kernel = busy == run.ranks.end() ? "" : kernel_text(*busy);
  if (run.ranks.size() > 1) kernel += ", grid " + printable(run.grid);
  if (run.peer) kernel += formatted(", {:.3f} times {}", run.peer->ratio, run.peer->name);
  if (!run.routes.empty()) kernel += "; " + routes_text(run, ", ");
  return line_text({shape_text({run.m, run.n, run.k}), run.precision, run.backend,
                    seconds_text(run.seconds), run_rate_text(run),
                    run.timed.substr(0, run.timed.find(',')), run.checksum,
                    std::string(name_of(run.verdict)), kernel});
}

std::string closing_text(const Results& results) {
  std::string text = "\n";
  if (results.runs.size() > most_detailed_runs) {
    const Run& last = results.runs.back();
    text +=
        formatted("Each run was checked; the last one thus:\n  checked   {}\n  unseen    {}\n\n",
                  checked_text(last.verification, last.m), escape_text(last.verification, last.m));
    if (last.verification.mode == "off") text = "\nNo run was checked (--verify off).\n\n";
  }
  text += speedups_text(results);
  for (const std::string& note : results.notes) text += formatted("note: {}\n", printable(note));
  for (std::size_t i = 0; i < std::min(results.findings.size(), most_lines); ++i) {
    text += formatted("{}: {}\n", name_of(results.findings[i].verdict),
                      finding_text(results.findings[i]));
  }
  text += more_text(results.findings.size(), "findings");
  const bool unverified = !results.runs.empty() && results.runs.front().verification.mode == "off";
  return text +
         formatted("verdict: {}{}{}\n", name_of(results.verdict),
                   unverified ? " (not verified)" : "",
                   results.injected.empty() ? "" : formatted(" (injected: {})", results.injected));
}

std::string results_text(const Results& results) {
  if (results.acceptance) return acceptance_text(*results.acceptance) + closing_text(results);
  std::string text = ranks_text(results.ranks);
  const bool detailed = results.runs.size() <= most_detailed_runs;
  if (!detailed) text += run_heading();
  for (const Run& run : results.runs) text += detailed ? run_text(run) : run_line(run);
  return text + closing_text(results);
}

}  // namespace rowgemm::cli
