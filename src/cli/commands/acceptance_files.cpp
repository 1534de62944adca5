#include "cli/commands/acceptance_files.hpp"

#include <cstring>
#include <filesystem>
#include <functional>
#include <set>

#include "accept/host_list.hpp"
#include "accept/judge/judge.hpp"
#include "accept/judge/sentences.hpp"
#include "accept/migration.hpp"
#include "accept/signoff/sign_off.hpp"
#include "cli/views/acceptance_text.hpp"
#include "cli/views/junit.hpp"
#include "io/output/result_file.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

void write_text(const std::string& name, const std::string& text) {
  if (name.empty()) return;
  io::StagedFile staged(name, true);
  Descriptor file(staged.temporary(), O_WRONLY);
  if (file < 0 || !file.write(text.data(), std::ssize(text), 0) || !file.close()) {
    throw Error(Verdict::invalid, formatted("cannot write {}: {}", name, std::strerror(errno)),
                "output");
  }
  staged.publish();
}

std::string hosts_line(const Evidence& evidence, bool or_unsettled) {
  const std::string hosts = accept::fold_hosts(hosts_at_fault(evidence, or_unsettled));
  return hosts.empty() ? "" : hosts + "\n";
}

/// Gives the gravest finding that blames a node of the run, or else an empty text.
std::string reason_line(const Evidence& evidence) {
  for (const Ruling& ruling : evidence.rulings) {
    if (ruling.blames() && ruling.rank >= 0)
      return printable(formatted("{}: {}", name_of(ruling.verdict), ruling.summary)) + "\n";
  }
  return {};
}

/// A file may have been damaged or edited.
void require_consistent(const Evidence& evidence, const std::string& name) {
  const auto check = [&](const auto& rows, Index least) {
    for (const auto& row : rows) {
      bool sound = row.device >= least && row.device < std::ssize(evidence.devices);
      if constexpr (requires { row.partner; })
        sound &= row.partner < 0 || (row.device >= 0 && row.partner < std::ssize(evidence.devices));
      if (!sound)
        throw Error(Verdict::invalid,
                    formatted("{} is damaged: it names a device that it does not list", name));
    }
  };
  check(evidence.measurements, 0);
  check(evidence.rates, 0);
  check(evidence.tallies, 0);
  check(evidence.telemetry, 0);
  check(evidence.readings, 0);
  check(evidence.omissions, 0);
  check(evidence.ports, 0);
  check(evidence.incidents, -1);
}

}  // namespace

void require_writable(const Options& options) {
  const auto path_of = [](const std::string& name) {
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name, ignored), ignored);
  };
  std::set<std::filesystem::path> paths;
  std::vector<std::string> inputs = options.files;
  inputs.insert(inputs.end(),
                {options.acceptance.baseline, options.config, options.contract.value_or("")});
  for (const std::string& input : inputs)
    paths.insert({path_of(input), path_of(io::results_name(input))});
  std::vector<std::string> outputs = side_outputs(options);
  if (options.output) outputs.push_back(io::results_name(*options.output));
  for (const std::string& name : outputs) {
    const io::StagedFile trial(name, options.force);
    if (paths.insert(path_of(name)).second) continue;
    throw Error(Verdict::invalid,
                formatted("{} is given twice: each output needs a name of its own", name),
                "output");
  }
}

void write_outputs(const Options& options, const Results& results) {
  // An output that cannot be written must not cost the others, which then tell of that failure.
  Results told = results;
  std::vector<std::string> failures;
  const auto attempt = [&](const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      failures.emplace_back(error.what());
      told.add(error.finding());
      if (!told.acceptance) return;
      told.acceptance = std::make_shared<Evidence>(*told.acceptance);
      told.acceptance->rulings.push_back(accept::worded({error.verdict(), "output", error.what()}));
    }
  };
  attempt([&] {
    if (!options.output) return;
    const std::string name = io::results_name(*options.output);
    io::StagedFile staged(name, true);
    io::create_result_file({staged.temporary(), name});
    io::write_results({staged.temporary(), name}, results);
    staged.publish();
  });
  if (const Evidence* evidence = results.acceptance.get()) {
    attempt([&] { write_text(options.bad_hosts, hosts_line(*evidence, false)); });
    attempt([&] { write_text(options.retest_hosts, hosts_line(*evidence, true)); });
    attempt([&] { write_text(options.reason, reason_line(*evidence)); });
    attempt([&] { write_text(options.junit, to_junit(told)); });
  }
  if (!failures.empty()) throw Error(Verdict::invalid, joined(failures, "; "), "output");
}

Results read_run(const std::string& name) {
  Results results = io::read_results(io::results_name(name));
  if (!results.acceptance) return results;
  Evidence& evidence = *results.acceptance;
  require_consistent(evidence, name);
  accept::migrate(results);
  if (evidence.terms.closed) return results;
  const auto ranks = accept::read_journals(name, evidence);
  std::ranges::copy(accept::judge_silence(evidence, ranks), std::back_inserter(evidence.incidents));
  accept::adopt(results, accept::judge(evidence));
  return results;
}

std::shared_ptr<const Evidence> read_baseline(const std::string& name) {
  const Results old = read_run(name);
  if (old.acceptance && accept::counts(old) && !old.acceptance->measurements.empty())
    return old.acceptance;
  throw Error(Verdict::invalid, formatted("{} cannot be a baseline: give a file of accept that has "
                                          "rates and was not injected",
                                          name));
}

}  // namespace rowgemm::cli
