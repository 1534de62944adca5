#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/config.hpp"
#include "core/text.hpp"

namespace rowgemm::cli {
namespace {

constexpr Index longest_side = Index{1} << 40;

/// CLI11 would read 010 as 8, and let -1 wrap around.
template <class Number>
Number parse_number(const std::string& option, const std::string& text, Number least, Number most) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [rest, status] = std::from_chars(text.data(), end, number);
  if (status != std::errc{} || rest != end || number < least || number > most) {
    throw Error(Verdict::invalid, formatted("{} must be a whole number from {} to {}, not '{}'",
                                            option, least, most, text));
  }
  return number;
}

/// Reads "12%" or "12".
double parse_percent(std::string_view text) {
  double percent = 0;
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  const auto [rest, status] = std::from_chars(text.data(), end, percent);
  if (status != std::errc{} || rest != end || !(percent > 0 && percent <= 90) ||
      (percent < 1 && !text.ends_with('%'))) {
    throw Error(Verdict::invalid,
                formatted("'{}' is not a share: write it as 12%, up to 90%", text));
  }
  return percent / 100;
}

double parse_timeout(std::string_view text) {
  const double seconds = parse_seconds(text);
  if (seconds < 1) throw Error(Verdict::invalid, "it must be at least 1s");
  return seconds;
}

/// Declares one subcommand's options.
class Declarer {
 public:
  Declarer(CLI::App& app, Options& options, const std::string& name, const std::string& summary,
           const std::string& examples)
      : command_(*app.add_subcommand(name, summary)), options_(options) {
    command_.footer("Examples:\n" + examples);
    command_.add_flag("--json", options.json,
                      "Print one JSON document; all else goes to standard error");
    command_.add_option("--config", options.config, "Long options as keys; flags win")
        ->type_name("FILE.toml");
  }

  CLI::App& command() { return command_; }

  /// An option whose text `read` turns into a value, throwing an Error if it cannot.
  CLI::Option* custom(const std::string& name, const std::string& type, const std::string& help,
                      const std::function<void(const std::string&)>& read) {
    return command_.add_option_function<std::string>(name, read, help)->type_name(type);
  }

  CLI::Option* count(const std::string& name, Index& value, Index most, const std::string& help) {
    return custom(name, "N", help, [&value, name, most](const std::string& text) {
      value = parse_number<Index>(name, text, 1, most);
    });
  }

  template <class Value>
  CLI::Option* quantity(const std::string& name, const std::string& type, Value& value,
                        Value (*parse)(std::string_view), const std::string& help) {
    return custom(name, type, help, [&value, name, parse](const std::string& text) {
      try {
        value = parse(text);
      } catch (const Error& error) {
        throw Error(Verdict::invalid, formatted("{}: {}", name, error.what()));
      }
    });
  }

  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help) {
    custom(name, joined(choices, "|"), help, [&value, name, choices](const std::string& text) {
      value = checked(name, text, choices);
    });
  }

  /// Takes one of `choices`, or with `several` a list of them.
  void choices(const std::string& name, std::vector<std::string>& values,
               const std::vector<std::string>& choices, bool several, const std::string& help) {
    custom(name, joined(choices, "|") + (several ? ",..." : ""), help,
           [&values, name, choices, several](const std::string& text) {
             values = several ? items(text) : std::vector{text};
             for (const std::string& value : values) checked(name, value, choices);
           });
  }

  void shape() {
    custom("--size", "N,...", "Sizes of square products",
           [&sizes = options_.sizes](const std::string& text) {
             for (const std::string& item : items(text)) {
               sizes.push_back(parse_number<Index>("--size", item, 1, longest_side));
             }
           });
    CLI::Option* m = count("-m", options_.sides.m, longest_side, "Rows of A and C");
    count("-n", options_.sides.n, longest_side, "Columns of B and C");
    count("-k", options_.sides.k, longest_side, "Columns of A and rows of B");
    count("--rows-per-rank", options_.rows_per_rank, Index{1} << 32,
          "Make m this times the number of ranks, for weak scaling")
        ->excludes(m);
  }

  void operands() {
    command_.add_flag("--transpose-a", options_.transpose_a, "Use the transpose of the first file");
    command_.add_flag("--transpose-b", options_.transpose_b,
                      "Use the transpose of the second file");
    custom("--missing", "VALUE", "What to put for entries that a file marks as missing",
           [&missing = options_.missing](const std::string& text) {
             const char* end = text.data() + text.size();
             const auto [rest, status] = std::from_chars(text.data(), end, missing.emplace());
             if (status != std::errc{} || rest != end) {
               throw Error(Verdict::invalid,
                           formatted("--missing must be a number or nan, not '{}'", text));
             }
           });
  }

  CLI::Option* output(const std::string& help) {
    command_.add_flag("--force", options_.force, "Replace the output if it exists");
    return custom("-o,--output", "OUT.h5", help,
                  [&output = options_.output](const std::string& text) { output = text; });
  }

  void placement(bool several) {
    std::vector<std::string> backends{"auto", "cuda", "openmp", "serial", "cublas", "blas"};
    if (several) backends.emplace_back("textbook");
    choices("--backend", options_.backends, backends, several,
            "auto (the default) gives ranks their node's GPUs, and the rest OpenMP");
    count("--threads", options_.placement.threads, 4096,
          "Threads per rank (default: its share of the cores in its mask)");
    command_.add_flag("--share-gpus", options_.placement.share_gpus,
                      "Let ranks share a GPU, and not fall back to the CPU");
    choice("--gpu-kernel", options_.gpu_kernel, {"tuned", "portable", "textbook"},
           "tuned (the default) is the portable kernel where there is none for the GPU");
    choice("--cpu-kernel", options_.placement.cpu_kernel, {"auto", "avx512", "avx2", "portable"},
           "auto (the default) is the widest that the CPU can run");
  }

  void cutting(bool several, const std::string& default_precision) {
    choices("--precision", options_.precisions, {"fp64", "fp32"}, several,
            "Default: " + default_precision);
    command_
        .add_option("--balance", options_.balance,
                    "Deal rows by measured speed (auto, the default), equally, or by weights")
        ->type_name("auto|equal|W,...");
    quantity("--host-memory", "SIZE", options_.placement.host_bytes, parse_bytes,
             "The most host memory per rank, such as 8GiB (default: its share of what is free)");
    quantity("--device-memory", "SIZE", options_.placement.device_bytes, parse_bytes,
             "The most GPU memory per rank for matrices (default: what is free)");
    count("--panel-depth", options_.panel_depth, longest_side,
          "Rows of B per message (default: chosen)");
  }

  void seed() {
    custom("--seed", "N", "Chooses the matrices (default: 0)",
           [&seed = options_.seed](const std::string& text) {
             seed = parse_number<std::uint64_t>("--seed", text, 0, UINT64_MAX);
           });
  }

  void faults(const std::string& default_timeout, const std::string& more_kinds) {
    quantity("--timeout", "TIME", options_.timeout_seconds, parse_timeout,
             "End the run within this time of a rank's last sign of life (default: " +
                 default_timeout + ")");
    command_
        .add_option(
            "--inject", options_.inject,
            "Put in a fault, to see it caught: " + more_kinds +
                "bitflip, stuck-bit, nan, zero-tile, device-error, stall, crash or corrupt-message")
        ->type_name("KIND:rank=R");
  }

  void judging() {
    const auto file = [&](const char* name, std::string& value, const char* help) {
      command_.add_option(name, value, help)->type_name("FILE");
    };
    file("--baseline", options_.acceptance.baseline, "An earlier run of accept to hold rates to");
    file("--junit", options_.junit, "Write JUnit XML");
    file("--bad-hosts", options_.bad_hosts, "Write the blamed hosts, for sbatch --exclude");
    file("--retest-hosts", options_.retest_hosts, "Write those and the ones not fully tested");
  }

  void checking() {
    choice("--verify", options_.verify, {"fast", "full", "off"},
           "fast (the default) checks samples and a residual; full also computes C twice");
    faults("15m", "");
  }

 private:
  static std::vector<std::string> items(const std::string& list) {
    std::vector<std::string> parts(1);
    for (const char letter : list) {
      if (letter == ',') {
        parts.emplace_back();
      } else if (letter != ' ' || !parts.back().empty()) {
        parts.back() += letter;
      }
    }
    return parts;
  }

  static std::string checked(const std::string& name, const std::string& value,
                             const std::vector<std::string>& choices) {
    if (std::find(choices.begin(), choices.end(), value) != choices.end()) return value;
    throw Error(Verdict::invalid,
                formatted("{} must be one of {}, not '{}'", name, joined(choices, ", "), value));
  }

  CLI::App& command_;
  Options& options_;
};

void declare_multiply(CLI::App& app, Options& options) {
  Declarer multiply(
      app, options, "multiply", "Multiply two files",
      "  rowgemm multiply a.h5 b.h5 -o c.h5\n"
      "  mpirun -np 4 rowgemm multiply data.h5:/left data.h5:/right -o c.h5 --verify full");
  multiply.command()
      .add_option("operands", options.files, "Each is FILE or FILE:/dataset")
      ->type_name("A B");
  multiply
      .output(
          "Where C and the timings go. C.npy and C.mat hold C, with the timings in C.npy.h5 or "
          "C.mat.h5")
      ->required();
  multiply.command().add_flag("--compress", options.compress, "Store C chunked and deflated");
  multiply.operands();
  multiply.cutting(false, "fp32 if both inputs are fp32 or narrower, else fp64");
  multiply.placement(false);
  multiply.checking();
}

void declare_bench(CLI::App& app, Options& options) {
  Declarer bench(app, options, "bench", "Time products of generated matrices",
                 "  mpirun -np 4 rowgemm bench --size 8192 -o bench.h5\n"
                 "  rowgemm bench --size 4096,8192 --precision fp64,fp32 --resident --compare\n"
                 "  rowgemm bench --size 64,256,1024,4096 --backend serial,openmp,cuda");
  CLI::App& command = bench.command();
  bench.shape();
  bench.seed();
  bench.count("--repeat", options.repeats, 1'000'000,
              "Timed repeats, of which the median counts (default: 3)");
  command.add_flag("--compare", options.compare,
                   "Also time cuBLAS or BLAS, in turns, on the same data");
  CLI::Option* resident = command.add_flag(
      "--resident", options.resident, "Time the kernel alone, with the operands on the device");
  bench
      .quantity("--sustain", "TIME", options.sustain_seconds, parse_seconds,
                "Length of a resident repeat; its first third is not counted (default: 3s)")
      ->needs(resident);
  command.add_flag("--pageable", options.pageable, "Do not pin the host's matrices beforehand")
      ->excludes(resident);
  bench.quantity("--time-limit", "TIME", options.time_limit_seconds, parse_seconds,
                 "Drop one of several back ends once a product would take longer (default: 5s)");
  CLI::Option* output = bench.output("Where the results go");
  CLI::Option* save =
      command.add_flag("--save-matrices", options.save_matrices, "Also store A, B and C")
          ->needs(output);
  command.add_flag("--compress", options.compress, "Store them chunked and deflated")->needs(save);
  bench.cutting(true, "fp64");
  bench.placement(true);
  bench.checking();
}

void declare_accept(CLI::App& app, Options& options) {
  Declarer test(
      app, options, "accept", "Test a node or a cluster, and name what is bad",
      "  rowgemm accept --config configs/quick.toml\n"
      "  srun --kill-on-bad-exit=0 rowgemm accept --duration 8h -o soak.h5 --bad-hosts bad");
  accept::Request& request = options.acceptance;
  Terms& terms = request.terms;
  test.quantity("--duration", "TIME", terms.duration_seconds, parse_seconds,
                "How long to load the machine (default: 10s)");
  test.choices("--only", terms.checks, accept::all_checks, true, "Checks to run (default: all)");
  test.choices("--precision", options.precisions, {"fp64", "fp32"}, true, "Default: both");
  test.count("--expect-gpus", terms.expect_gpus, 1024, "GPUs that every node must show");
  test.command().add_flag("--whole-machine", terms.whole_machine,
                          "Report hosts that a class lists and the run lacks as missing");
  test.quantity("--tolerance", "PERCENT", terms.tolerance, parse_percent,
                "How far under its peers or baseline a rate may stay (default: 12%)");
  test.choice(
      "--host-cores", request.host_cores, {"after", "together", "off"},
      "When a GPU rank's cores are loaded: after its GPUs (the default), with them, or never");
  test.quantity("--host-share", "PERCENT", request.host_share, parse_percent,
                "How much of the host's free memory to test (default: 2%)");
  test.quantity("--host-memory", "SIZE", options.placement.host_bytes, parse_bytes,
                "The most host memory to test, per rank");
  test.quantity("--device-memory", "SIZE", options.placement.device_bytes, parse_bytes,
                "The most memory to test, per GPU (default: 90% of what is free)");
  test.count("--size", request.size, 32768, "The side of each device's product (default: chosen)");
  test.seed();
  test.output("Where the evidence goes, as it is gathered");
  test.judging();
  test.placement(false);
  test.faults("2m", "slow, slow-link, ");
  test.command().add_flag("--simulated-clock", request.simulated_clock,
                          "Count work in place of time, to show the slow faults on a busy machine");
}

void declare_plan(CLI::App& app, Options& options) {
  Declarer plan(
      app, options, "plan", "Predict rows, memory, disk and time, without running",
      "  rowgemm plan a.h5 b.h5 --host-memory 8GiB\n"
      "  rowgemm plan --size 200000 --ranks 64 --ranks-per-node 4 --device-rate 54TFLOP/s");
  plan.command()
      .add_option("operands", options.files, "Two files, in place of a size")
      ->type_name("A B");
  plan.shape();
  plan.count("--ranks", options.ranks, 1'000'000, "Default: 1");
  plan.count("--ranks-per-node", options.rates.ranks_per_node, 1'000'000,
             "Default: what this node would hold if the rate is measured, else 1");
  plan.choices("--backend", options.backends, {"auto", "cuda", "openmp"}, false,
               "The kind of rank. auto is this node's, or cuda if the rate is given");
  plan.quantity("--device-rate", "RATE", options.rates.device_gflops, parse_gflops,
                "One rank's kernel, such as 54TFLOP/s (default: measured here)");
  plan.quantity("--fp32-rate", "RATE", options.rates.fp32_gflops, parse_gflops,
                "The same in fp32, to hear what that would save");
  plan.quantity("--link-rate", "RATE", options.rates.link_gbs, parse_gbs,
                "Host to GPU (default: 54GB/s)");
  plan.quantity("--network-rate", "RATE", options.rates.network_gbs, parse_gbs,
                "Into a node (default: 25GB/s)");
  plan.operands();
  plan.cutting(false, "as multiply's for files, else fp64");
  plan.command()
      .get_option("--host-memory")
      ->description("Per rank, for matrices (default: no limit)");
}

void declare_report(CLI::App& app, Options& options) {
  Declarer report(app, options, "report", "Show stored runs again",
                  "  rowgemm report c.h5 --check\n  rowgemm report *.h5 --json\n"
                  "  rowgemm report soak.h5 retest.h5 --host gpu017 -o gpu017.h5");
  CLI::App& command = report.command();
  command.add_option("files", options.files, "Files that multiply, bench or accept wrote")
      ->type_name("OUT.h5")
      ->required();
  command.add_flag("--check", options.check, "Read C back and compare it with its stored checksum");
  command.add_option("--host", options.host, "Show only this node's acceptance")->type_name("HOST");
  report.judging();
  report.output("Store the acceptance that is shown");
}

void declare(CLI::App& app, Options& options) {
  declare_multiply(app, options);
  declare_bench(app, options);
  declare_accept(app, options);
  Declarer(app, options, "devices", "Show what each rank finds and would use",
           "  rowgemm devices\n  srun --nodes=2 --ntasks-per-node=4 rowgemm devices --json")
      .placement(false);
  declare_plan(app, options);
  declare_report(app, options);
}

/// Our own words for what CLI11 did not recognise, which is the likely cause of any other
/// complaint.
void refuse_unknown(const CLI::App& app, const std::string& command) {
  const std::vector<std::string> unknown = app.remaining(true);
  for (const std::string& word : unknown) {
    if (word == "--") continue;
    const char* kind = word.starts_with("-") ? "option" : command.empty() ? "command" : "argument";
    throw Error(Verdict::invalid, formatted("unknown {} '{}': see rowgemm {}--help", kind, word,
                                            command.empty() ? "" : command + " "));
  }
}

/// The arguments that stand for the configuration's settings, but for those given as flags.
std::vector<std::string> configured(CLI::App& command, Options& options) {
  std::vector<ConfigKey> keys;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_single_name();
    if (option->nonpositional() && name != "help" && name != "config")
      keys.push_back({name, option->get_expected_min() == 0});
  }
  const Config config = read_config(options.config, keys);
  options.acceptance.classes = config.classes;
  options.acceptance.floors = config.floors;
  std::vector<std::string> arguments;
  for (const Setting& setting : config.settings) {
    const std::string name = (setting.key.size() == 1 ? "-" : "--") + setting.key;
    CLI::Option& option = *command.get_option(name);
    const bool is_flag = option.get_expected_min() == 0;
    if (option.count() > 0 || (is_flag && setting.value == "false")) continue;
    arguments.push_back(name);
    if (is_flag) continue;
    arguments.push_back(setting.value);
    try {
      option.add_result(setting.value)->run_callback();
    } catch (const Error& error) {
      throw Error(Verdict::invalid, formatted("{}: {}", setting.place, error.what()));
    }
  }
  return arguments;
}

/// Unless it is `complete`, a line with --config is parsed again with the file's settings added.
CommandLine parse(const std::vector<std::string>& arguments, const std::string& version,
                  bool complete) {
  CommandLine line;
  Options& options = line.options;
  CLI::App app(
      "rowgemm multiplies large dense matrices on any mix of GPUs and CPUs, with the same\n"
      "bits on all of them. Run it alone, under mpirun or under srun.\n",
      "rowgemm");
  app.set_version_flag("--version", version);
  app.get_formatter()->column_width(26);
  app.allow_extras()->require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  mpirun -np 4 rowgemm multiply a.h5 b.h5 -o c.h5\n"
      "  rowgemm bench --size 8192 --resident --compare\n"
      "  rowgemm accept --duration 30s\n"
      "  rowgemm devices\n"
      "  rowgemm report c.h5\n\n"
      "Exit codes: 0 pass, 1 error in rowgemm, 2 invalid request, 3 incomplete,\n"
      "10 slow, 11 missing hardware, 12 failed hardware, 13 wrong bits.");
  declare(app, options);

  try {
    std::string complaint;
    try {
      app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
      line.help = app.help();
    } catch (const CLI::CallForVersion&) {
      line.help = version + "\n";
    } catch (const CLI::ParseError& error) {
      complaint = error.what();
    }
    if (!line.help.empty()) return line;
    for (const CLI::App* command : app.get_subcommands()) options.command = command->get_name();
    refuse_unknown(app, options.command);
    if (options.command.empty()) {
      std::vector<std::string> names;
      for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
      throw Error(Verdict::invalid,
                  formatted("give a command ({}): see rowgemm --help", joined(names, ", ")));
    }
    if (CLI::App& command = *app.get_subcommands().front();
        !complete && command.count("--config") > 0) {
      options.config = command.get_option("--config")->results().back();
      const std::vector<std::string> added = configured(command, options);
      std::vector<std::string> all = arguments;
      all.insert(std::find(all.begin(), all.end(), options.command) + 1, added.begin(),
                 added.end());
      CommandLine whole = parse(all, version, true);
      whole.options.acceptance.classes = options.acceptance.classes;
      whole.options.acceptance.floors = options.acceptance.floors;
      return whole;
    }
    if (!complaint.empty()) {
      throw Error(Verdict::invalid,
                  formatted("{}: see rowgemm {} --help", complaint, options.command));
    }
  } catch (const Error& error) {
    line.misuse = error;
    options.json = std::find(arguments.begin(), arguments.end(), "--json") != arguments.end();
  }
  return line;
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments,
                               const std::string& version) {
  return parse(arguments, version, false);
}

}  // namespace rowgemm::cli
