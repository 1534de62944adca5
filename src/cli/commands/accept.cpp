#include <chrono>
#include <cstdio>
#include <random>

#include "accept/judge/judge.hpp"
#include "accept/session.hpp"
#include "cli/commands/acceptance_files.hpp"
#include "cli/commands/commands.hpp"
#include "cli/views/acceptance_text.hpp"
#include "io/output/result_file.hpp"
#include "model/text.hpp"
#include "platform/activity.hpp"

namespace rowgemm::cli {
namespace {

accept::Request request_of(const Options& options) {
  accept::Request request = options.acceptance;
  Terms& terms = request.terms;
  terms.checks_named = !terms.checks.empty();
  if (terms.checks.empty()) terms.checks = accept::check_names();
  terms.precisions =
      options.precisions.empty() ? std::vector<std::string>{"fp64", "fp32"} : options.precisions;
  terms.backend = options.backends.front();
  terms.seed = static_cast<Index>(options.seed);
  request.simulated_clock |= !gpu_system().simulation().empty();
  return request;
}

/// Keeps the run that --force replaces under a second name, and returns that. The journals go with
/// it, because they are all the evidence of a run that was killed.
std::string keep_older_run(const std::string& output) {
  std::string older = io::keep_older(io::results_name(output));
  if (older.empty()) return older;
  accept::remove_journals(older);
  std::rename(accept::journal_folder(output).c_str(), accept::journal_folder(older).c_str());
  return older;
}

/// The root judges and stores, and the others take its verdict.
void conclude(const Job& job, const std::string& older) {
  const activity::Phase phase("write");
  try {
    job.world.even_if_stopped([&] {
      if (!job.world.is_root()) return;
      accept::adopt(job.results, accept::judge(*job.results.acceptance));
      write_outputs(job.options, job.results);
      if (job.options.output) accept::remove_journals(*job.options.output);
      if (older.empty() || !job.results.acceptance->terms.finished) return;
      std::remove(older.c_str());
      accept::remove_journals(older);
    });
  } catch (const comm::SharedError& error) {
    job.results.add(error.finding());
  }
  job.results.verdict = job.world.broadcast(job.results.verdict);
}

}  // namespace

void accept_machine(const Job& job) {
  const Options& options = job.options;
  const accept::Request request = request_of(options);
  std::optional<Fault> fault;
  const auto evidence = std::make_shared<Evidence>();
  job.world.together([&] {
    if (!options.inject.empty()) fault = parse_fault(options.inject, job.world.size(), true);
    if (!job.world.is_root()) return;
    require_writable(options);
    if (!request.baseline.empty())
      evidence->baseline = accept::baseline_of(*read_baseline(request.baseline));
  });
  evidence->terms = request.terms;
  evidence->terms.run = job.world.broadcast(formatted("{:08x}", std::random_device()()));
  evidence->terms.started = job.world.broadcast(job.results.time);
  const auto epoch = std::chrono::system_clock::now().time_since_epoch();
  evidence->terms.started_seconds = std::chrono::duration<double>(epoch).count();
  accept::describe_checks(*evidence);
  evidence->classes = request.classes;
  evidence->floors = request.floors;
  job.results.acceptance = evidence;

  PlacementOptions asked = placement_options(options, request.terms.backend);
  asked.tests_node = true;
  const Placement placement = place(job.world, asked);
  job.take(placement);
  accept::Session session(job.world, placement, request, fault, options.output, job.results);
  std::string older;
  // The census, marked incomplete, is on disk before anything can hang.
  job.world.on_root([&] {
    const activity::Phase phase("write");
    Results opening = job.results;
    accept::adopt(opening, accept::judge(*evidence));
    // A file that --force replaces stays under a second name until this run has finished.
    if (options.output) older = keep_older_run(*options.output);
    write_outputs(options, opening);
    if (options.output) accept::remove_journals(*options.output);
  });

  session.run([&](const std::string& check) {
    if (job.console.speaks() && request.terms.duration_seconds >= 30)
      std::fprintf(stderr, "checking %s\n", check.c_str());
  });
  evidence->terms.closed = true;
  conclude(job, older);
  job.console.text(acceptance_text(*evidence));
}

}  // namespace rowgemm::cli
