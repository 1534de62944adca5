#include <filesystem>

#include "accept/judge/judge.hpp"
#include "accept/signoff/sign_off.hpp"
#include "cli/commands/acceptance_files.hpp"
#include "cli/commands/commands.hpp"
#include "cli/options/command_line.hpp"
#include "cli/views/json.hpp"
#include "cli/views/results_text.hpp"
#include "io/output/stored_check.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

bool is_acceptance(const accept::StoredRun& file) {
  return file.second.acceptance && file.second.acceptance->standings.empty();
}

bool asks_sign_off(const Options& options) {
  return options.sign_off || options.contract || !options.waivers.empty() || !options.host.empty();
}

/// Reads a contract exactly as accept reads a configuration. What the file leaves out is not
/// required, so accept's defaults do not apply.
accept::Contract read_contract(const std::string& file) {
  if (file.empty()) throw Error(Verdict::invalid, "--contract needs the name of a file");
  const CommandLine line = parse_command_line({"accept", "--config=" + file}, "");
  if (line.misuse) throw Error(*line.misuse);
  const Options& asked = line.options;
  const Terms& terms = asked.acceptance.terms;
  const std::string& baseline = asked.acceptance.baseline;
  return {
      .file = file,
      .checks = terms.checks,
      .precisions = asked.precisions,
      .duration_seconds = asked.numbers.contains("--duration") ? terms.duration_seconds : 0,
      .tolerance = asked.numbers.contains("--tolerance") || !baseline.empty() ? terms.tolerance : 0,
      .gpus = std::max(terms.expect_gpus, terms.node_gpus),
      .hosts = terms.expect_hosts,
      .baseline_file = baseline,
      .baseline = baseline.empty() ? nullptr : read_baseline(baseline),
      .classes = asked.acceptance.classes,
      .floors = asked.acceptance.floors};
}

/// A contract's baseline is an input like that of --baseline, and no flag may override it.
Options with_baseline_of(const accept::Contract& contract, Options options) {
  if (!contract.baseline) return options;
  const std::string given = std::exchange(options.acceptance.baseline, contract.baseline_file);
  std::error_code absent;
  if (given.empty() || std::filesystem::equivalent(given, contract.baseline_file, absent))
    return options;
  throw Error(Verdict::invalid,
              formatted("{} has the baseline {}, so --baseline cannot be {}: leave that option out",
                        contract.file, contract.baseline_file, given));
}

std::vector<accept::Waiver> read_waivers(const std::vector<std::string>& texts) {
  std::vector<accept::Waiver> waivers;
  for (const std::string& text : texts) {
    const std::size_t sign = text.find('=');
    const std::size_t reason = text.find_first_not_of(" \t\r\n", sign + 1);
    std::set<std::string> hosts;
    if (sign != std::string::npos && reason != std::string::npos)
      hosts = accept::expand_hosts(text.substr(0, sign));
    if (hosts.empty()) {
      throw Error(
          Verdict::invalid,
          formatted("--waive needs a host and a reason, as in 'gpu017=DIMM replaced', not '{}'",
                    text));
    }
    for (const std::string& host : hosts) waivers.push_back({host, text.substr(reason)});
  }
  return waivers;
}

/// Shows one acceptance run as it is, or several as a sign-off.
Verdict report_acceptance(const Options& options, std::vector<accept::StoredRun> files,
                          Console& console) {
  const bool alone = files.size() == 1 && !asks_sign_off(options);
  // A stored sign-off cannot be judged again, but it can be written out again.
  const bool only_shown = alone && options.acceptance.baseline.empty();
  for (const accept::StoredRun& file : files) {
    if (is_acceptance(file) || (only_shown && file.second.acceptance)) continue;
    throw Error(Verdict::invalid,
                formatted("{} is not a run of accept, as these options need", file.first));
  }
  const accept::Contract contract =
      options.contract ? read_contract(*options.contract) : accept::Contract();
  require_writable(with_baseline_of(contract, options));
  if (!contract.baseline && !options.acceptance.baseline.empty()) {
    const std::vector<Reference> baseline =
        accept::baseline_of(*read_baseline(options.acceptance.baseline));
    for (auto& [name, run] : files) {
      run.acceptance->baseline = baseline;
      accept::adopt(run, accept::judge(*run.acceptance));
    }
  }
  Results results =
      alone ? files.front().second
            : accept::sign_off(files, options.host, contract, read_waivers(options.waivers));
  results.acceptance->terms.closed = true;
  try {
    write_outputs(options, results);
  } catch (const Error& error) {
    if (results.verdict < error.verdict()) throw;
    results.add(error.finding());
  }
  if (alone) console.text(printable(formatted("{} at {}", results.command, results.time)) + "\n\n");
  console.text(results_text(results));
  if (console.json()) console.document(to_json(results));
  return results.verdict;
}

}  // namespace

Verdict report(const Options& options, Console& console) {
  std::vector<accept::StoredRun> files;
  files.reserve(options.files.size());
  for (const std::string& name : options.files) {
    files.emplace_back(name, read_run(name));
    if (options.check) io::check_stored_c(name, files.back().second);
  }
  const bool asks_acceptance = options.output || !side_outputs(options).empty() ||
                               asks_sign_off(options) || !options.acceptance.baseline.empty();
  if (asks_acceptance || (!options.check && std::ranges::all_of(files, is_acceptance)))
    return report_acceptance(options, std::move(files), console);

  Verdict verdict = Verdict::pass;
  for (const auto& [name, results] : files) {
    verdict = std::max(verdict, results.verdict);
    const std::string job = results.slurm_job.empty() ? "" : ", Slurm job " + results.slurm_job;
    console.text(formatted(
        "{}{}\n  {}\n\n{}", &name == &files.front().first ? "" : "\n",
        printable(formatted("{}: rowgemm {} at {}{}", name, results.version, results.time, job)),
        printable(results.command), results_text(results)));
  }
  if (files.size() > 1) {
    console.text(formatted("\nverdict over {} files: {}\n", files.size(), name_of(verdict)));
  }
  if (console.json())
    console.document(files.size() == 1 ? to_json(files.front().second) : to_json(files));
  return verdict;
}

}  // namespace rowgemm::cli
