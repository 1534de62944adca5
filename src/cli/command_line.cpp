#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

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

/// Declares one subcommand's options.
class Declarer {
 public:
  Declarer(CLI::App& app, Options& options, const std::string& name, const std::string& summary,
           const std::string& examples)
      : command_(*app.add_subcommand(name, summary)), options_(options) {
    command_.footer("Examples:\n" + examples);
    command_.add_flag("--json", options.json,
                      "Print one JSON document; all else goes to standard error");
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

  void checking() {
    choice("--verify", options_.verify, {"fast", "full", "off"},
           "fast (the default) checks samples and a residual; full also computes C twice");
    command_
        .add_option("--inject", options_.inject,
                    "Put in a fault, to see it caught: zero-tile, bitflip, nan, device-error or "
                    "corrupt-message")
        ->type_name("KIND:rank=R");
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
  bench.custom("--seed", "N", "Chooses the matrices (default: 0)",
               [&options](const std::string& text) {
                 options.seed = parse_number<std::uint64_t>("--seed", text, 0, UINT64_MAX);
               });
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
                  "  rowgemm report c.h5 --check\n  rowgemm report *.h5 --json");
  CLI::App& command = report.command();
  command.add_option("files", options.files, "Files that multiply or bench wrote")
      ->type_name("OUT.h5")
      ->required();
  command.add_flag("--check", options.check, "Read C back and compare it with its stored checksum");
}

void declare(CLI::App& app, Options& options) {
  declare_multiply(app, options);
  declare_bench(app, options);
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

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments,
                               const std::string& version) {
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

}  // namespace rowgemm::cli
