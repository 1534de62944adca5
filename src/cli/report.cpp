#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/results_text.hpp"
#include "core/text.hpp"
#include "io/output/result_file.hpp"
#include "io/output/stored_check.hpp"

namespace rowgemm::cli {

Verdict report(const Options& options, Console& console) {
  std::vector<std::pair<std::string, Results>> files;
  files.reserve(options.files.size());
  for (const std::string& name : options.files) {
    files.emplace_back(name, io::read_results(io::results_name(name)));
    if (options.check) io::check_stored_c(name, files.back().second);
  }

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
