#include <algorithm>
#include <csignal>
#include <cstdio>

#include "accept/checks/peers.hpp"
#include "cli/commands/commands.hpp"
#include "cli/job_limits.hpp"
#include "cli/options/command_line.hpp"
#include "cli/provenance.hpp"
#include "comm/copies.hpp"
#include "comm/launcher.hpp"
#include "io/output/result_file.hpp"
#include "model/text.hpp"
#include "platform/stop.hpp"

namespace rowgemm::cli {
namespace {

/// Runs the command on all ranks, which end with the same verdict. `deadline` covers the times
/// before and after the watchdog.
void run_ranks(const CommandLine& line, Results& results, std::optional<Deadline>& deadline) {
  const comm::Communicator world(MPI_COMM_WORLD);
  const Options& options = line.options;
  Console console(world.is_root(), options.json);
  const Watchdog::OnHang on_hang = hang_reporter(options, results);
  Watchdog watchdog(world, timeout_seconds(options), on_hang);
  deadline.reset();
  const std::string address_limit = address_limit_text();
  try {
    world.together([&] {
      if (line.misuse) throw Error(*line.misuse);
    });
    require_same(world, shared_part(options),
                 "has other arguments than rank 0: only the back end, its kernel, threads and "
                 "memory may differ");
    fit_threads(world, options, results);
    const Job job{world, options, results, console};
    if (options.command == "multiply") multiply(job);
    if (options.command == "bench") bench(job);
    if (options.command == "accept") accept_machine(job);
    if (options.command == "devices") devices(job);
  } catch (const comm::SharedError& error) {
    Finding finding = error.finding();
    // A refusal for want of memory must not leave the user wondering at a node that has plenty.
    if (finding.verdict == Verdict::invalid && finding.check == "memory" && !address_limit.empty())
      finding.message += formatted(". Note that {}", address_limit);
    results.add(finding);
  } catch (...) {
    // The other ranks know nothing of this, and would wait for ever.
    Finding finding = current_error().finding();
    finding.rank = world.rank();
    finding.host = comm::node_name();
    results.add(finding);
    if (world.size() > 1) {
      std::fputs(formatted("rowgemm: {}\n", finding_text(finding)).c_str(), stderr);
      io::discard_unfinished_outputs();
      comm::Session::abort(finding.verdict);
    }
  }
  if (const std::optional<Finding> damage = comm::damage_among(world)) results.add(*damage);
  // The others stop watching a rank once they have its last heartbeat, and it may hang after that.
  deadline.emplace("end", timeout_seconds(options), on_hang);
  watchdog.finish();
  deadline.reset();
  console.close(results);
  // The verdict has been stored and printed, so a hang from here on only needs to be ended.
  deadline.emplace("end", timeout_seconds(options), [&results](const std::vector<Finding>& hang) {
    std::fputs(formatted("rowgemm: {}\n", hang.front().message).c_str(), stderr);
    return results.verdict == Verdict::pass ? Verdict::incomplete : results.verdict;
  });
}

Verdict run(const std::vector<std::string>& arguments) {
  const CommandLine line = parse_command_line(arguments, version_line());
  Results results = new_results(arguments);
  std::vector<std::string> unreal{
      line.options.inject, gpu_system().simulation(),
      line.options.acceptance.simulated_clock ? "a simulated clock" : ""};
  std::erase(unreal, "");
  results.injected = joined(unreal, ", on ");
  Console console(comm::launcher_rank() == 0, line.options.json);
  try {
    if (!line.help.empty()) {
      Console(console.speaks(), false).text(line.help);
      return Verdict::pass;
    }
    if (line.options.settings && line.misuse) throw Error(*line.misuse);
    if ((line.options.command == "report" || line.options.command == "plan") && !line.misuse) {
      fit_threads(line.options);
      if (line.options.command == "report") return report(line.options, console);
      plan(line.options, console);
      return Verdict::pass;
    }
    if (line.options.command == "accept") accept::keep_nccl_within_node();
    catch_stop_signals();
    make_room_for_mpi();
    std::optional<Deadline> deadline(std::in_place, "start", timeout_seconds(line.options),
                                     hang_reporter(line.options, results));
    comm::Session session;
    run_ranks(line, results, deadline);
    session.finish();
  } catch (...) {
    results.add(current_error().finding());
    console.close(results);
    comm::let_first_rank_speak();
  }
  return results.verdict;
}

}  // namespace
}  // namespace rowgemm::cli

int main(int argc, char** argv) {
  // A limit on file sizes or a closed pipe should fail a write, and not kill the rank before it has
  // saved its work.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  rowgemm::Verdict verdict = rowgemm::cli::run({argv + 1, argv + argc});
  if (std::ferror(stdout) != 0) {
    std::fputs("rowgemm: cannot write to standard output\n", stderr);
    verdict = std::max(verdict, rowgemm::Verdict::invalid);
  }
  return static_cast<int>(verdict);
}
