#pragma once

// The kinds of option, and the groups of them that subcommands share.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include "cli/options/options.hpp"
#include "model/complex.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {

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

inline double parse_timeout(std::string_view text) {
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
    command_.add_flag("--settings", options.settings,
                      "Only print what the flags and the config set, as KEY=VALUE lines");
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

  void counts(const std::string& name, std::vector<Index>& values, Index most,
              const std::string& help) {
    custom(name, "N,...", help, [&values, name, most](const std::string& text) {
      values.clear();
      for (const std::string& item : items(text)) {
        values.push_back(parse_number<Index>(name, item, 1, most));
      }
    });
  }

  template <class Value>
  CLI::Option* quantity(const std::string& name, const std::string& type, Value& value,
                        Value (*parse)(std::string_view), const std::string& help) {
    return custom(name, type, help,
                  [&value, name, parse, &numbers = options_.numbers](const std::string& text) {
                    try {
                      value = parse(text);
                      numbers[name] = formatted("{}", value);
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
    counts("--size", options_.sizes, longest_side, "Sizes of square products");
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
    std::vector<std::string> backends = backend_names;
    if (several) backends.emplace_back("textbook");
    choices("--backend", options_.backends, backends, several,
            "auto (the default) gives ranks their node's GPUs, and the rest OpenMP");
    count("--threads", options_.placement.threads, most_threads,
          "Threads per rank (default: its share of the cores in its mask)");
    command_.add_flag("--share-gpus", options_.placement.share_gpus,
                      "Let ranks share a GPU, and not fall back to the CPU");
    choice("--gpu-kernel", options_.gpu_kernel, {"tuned", "sm80", "portable", "textbook"},
           "tuned (the default) is the best for the GPU; sm80 is what Ampere, Ada and Blackwell "
           "run, and portable uses no tensor cores");
    choice("--cpu-kernel", options_.placement.cpu_kernel,
           {"auto", "avx512", "avx2", "neon", "portable"},
           "auto (the default) is the widest that the CPU can run");
  }

  void cutting(bool several, const std::string& default_precision) {
    std::vector<std::string> names = precision_names();
    names.insert(names.end(), {name_of(Precision::fp64, true), name_of(Precision::fp32, true)});
    choices("--precision", options_.precisions, names, several, "Default: " + default_precision);
    command_.add_flag("--always-emulate", options_.placement.always_emulate,
                      "In fp64-emulated, emulate even where native fp64 would be faster");
    command_
        .add_option("--balance", options_.balance,
                    "Deal rows by measured speed (auto, the default), equally, or by weights")
        ->type_name("auto|equal|W,...");
    custom("--grid", "auto|RxC|RxCxD",
           "Groups of rows, columns and depth; auto (the default) has the best forecast",
           [&grid = options_.grid](const std::string& text) {
             grid = text == "auto" ? std::nullopt : std::optional(parse_grid(text));
           });
    quantity("--network-rate", "RATE", options_.rates.network_gbs, parse_gbs,
             "Into a node. Without it, auto spares the network most, and forecasts assume 25GB/s");
    quantity("--host-memory", "SIZE", options_.placement.host_bytes, parse_bytes,
             "The most host memory per rank, such as 8GiB (default: its share of what is free)");
    quantity("--device-memory", "SIZE", options_.placement.device_bytes, parse_bytes,
             "The most GPU memory per rank for matrices (default: what is free)");
    count("--panel-depth", options_.panel_depth, longest_side,
          "Steps of k in each panel of A and B (default: chosen)");
  }

  /// Declares accept's --precision, which takes only what a unit of the hardware computes in.
  void hardware_precisions(const std::string& help) {
    const std::vector<std::string> names = accept::precision_names();
    custom("--precision", joined(names, "|") + ",...", help,
           [&values = options_.precisions, names](const std::string& text) {
             values = items(text);
             for (const std::string& value : values) {
               if (value == name_of(Precision::fp64_emulated)) {
                 throw Error(Verdict::invalid,
                             "accept does not take --precision fp64-emulated, which would say "
                             "nothing of the FP64 hardware: use fp64, or time it with bench");
               }
               checked("--precision", value, names);
             }
           });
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
    file("--reason", options_.reason,
         "Write the gravest finding that blames a node, to drain it with");
  }

  void checking() {
    choice("--verify", options_.verify, verify_modes,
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

/// Adds every subcommand to `app`. Parsing then fills `options`.
void declare_subcommands(CLI::App& app, Options& options);

}  // namespace rowgemm::cli
