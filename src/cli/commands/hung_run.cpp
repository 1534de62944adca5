#include <sys/stat.h>

#include <algorithm>

#include "accept/judge/judge.hpp"
#include "accept/judge/sentences.hpp"
#include "cli/commands/acceptance_files.hpp"
#include "cli/commands/commands.hpp"
#include "cli/views/acceptance_text.hpp"
#include "io/output/result_file.hpp"

namespace rowgemm::cli {
namespace {

/// Identifies one save of a file: outputs are put in place by renaming, so every save changes this.
/// A missing file gives zeros.
std::pair<ino_t, long> version_of(const std::string& name) {
  struct stat status {};
  if (stat(name.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_mtim.tv_nsec};
}

/// The versions of all files that the run may write, starting with that of -o.
std::vector<std::pair<ino_t, long>> versions_of(const Options& options) {
  std::vector versions{version_of(options.output ? io::results_name(*options.output) : "")};
  for (const std::string& name : side_outputs(options)) versions.push_back(version_of(name));
  return versions;
}

/// Tells one run of accept from another that was given the same output.
std::string run_of(const Results& results) {
  return results.acceptance ? results.acceptance->terms.run : "";
}

bool tells_of_hang(const Results& results) {
  return std::ranges::count(results.findings, "watchdog", &Finding::check) > 0;
}

void add_hang(Results& results, const std::vector<Finding>& findings, double time) {
  if (!results.acceptance) {
    std::erase_if(results.findings, [](const Finding& each) { return each.check == "signal"; });
    for (const Finding& finding : findings) results.add(finding);
    return;
  }
  Evidence& evidence = *results.acceptance;
  evidence.terms.closed = true;
  for (const Finding& finding : findings)
    evidence.incidents.push_back(accept::incident_of(evidence, finding, time));
  accept::Judgement judgement = accept::judge(evidence);
  // Before the census has ended there is no device to blame, but there is still a host.
  if (evidence.nodes.empty()) {
    judgement.rulings.clear();
    for (const Finding& each : findings)
      judgement.rulings.push_back(
          accept::worded({each.verdict, each.check, each.message, each.host, each.rank}));
  }
  accept::adopt(results, judgement);
}

}  // namespace

Watchdog::OnHang hang_reporter(const Options& options, const Results& results) {
  return [&options, &results, before = versions_of(options),
          start = now()](const std::vector<Finding>& findings) {
    Results last = results;
    if (options.command == "accept" && !last.acceptance)
      last.acceptance = std::make_shared<Evidence>();
    try {
      const auto versions = versions_of(options);
      bool saved = versions.front() != before.front();
      if (saved) {
        Results stored = io::read_results(io::results_name(*options.output));
        saved = run_of(stored) == run_of(last);
        // Another rank has already stored the verdict on this hang.
        if (saved && tells_of_hang(stored)) return stored.verdict;
        // The root's saved file and the journals hold more than any other rank knows.
        if (saved && stored.runs.size() >= last.runs.size()) last = std::move(stored);
      }
      if (saved && last.acceptance && !last.acceptance->terms.closed)
        accept::read_journals(*options.output, *last.acceptance);
      add_hang(last, findings, now() - start);
      // A multiply that has saved has stored C, which a verdict must not replace.
      const bool holds_c = saved && (options.command == "multiply" || options.save_matrices);
      // The root writes no file until it has found that it may write them all.
      if (options.output ? !saved : versions == before) require_writable(options);
      Options outputs = options;
      if (options.output && !saved) outputs.output = io::name_for(*options.output, last);
      if (!holds_c) write_outputs(outputs, last);
    } catch (const Error& error) {
      if (last.verdict < findings.front().verdict) add_hang(last, findings, now() - start);
      last.add(error.finding());
    }
    const Console console(true, options.json);
    if (last.acceptance) console.text(acceptance_text(*last.acceptance));
    console.close(last);
    io::discard_unfinished_outputs();
    return last.verdict;
  };
}

}  // namespace rowgemm::cli
