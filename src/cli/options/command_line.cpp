#include "cli/options/command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "cli/options/config.hpp"
#include "cli/options/declarer.hpp"
#include "cli/options/syntax.hpp"
#include "model/text.hpp"

namespace rowgemm::cli {
namespace {

/// Refuses any argument that CLI11 did not recognise. It comes first, because such an argument is
/// the likely cause of any other complaint.
void refuse_unknown(const CLI::App& app, const std::string& command) {
  const std::vector<std::string> unknown = app.remaining(true);
  for (const std::string& word : unknown) {
    if (word == "--") continue;
    const char* kind = word.starts_with("-") ? "option" : command.empty() ? "command" : "argument";
    throw Error(Verdict::invalid, formatted("unknown {} '{}': see rowgemm {}--help", kind, word,
                                            command.empty() ? "" : command + " "));
  }
}

/// Turns the configuration's settings into arguments, leaving out those that were also given as
/// flags.
std::vector<std::string> configured(CLI::App& command, Options& options) {
  std::vector<ConfigKey> keys;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_single_name();
    if (option->nonpositional() && name != "help" && name != "config" && name != "settings")
      keys.push_back({name, option->get_expected_min() == 0});
  }
  const Config config =
      read_config(options.config, keys, options.timeout_seconds > 0 ? options.timeout_seconds : 10);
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

/// Answers --settings. A script reads this in place of the configuration itself.
std::string settings_text(const CLI::App& command, const Options& options) {
  std::string text;
  for (const CLI::Option* option : command.get_options()) {
    if (option->count() == 0 || !option->nonpositional()) continue;
    const auto number = options.numbers.find(option->get_name());
    const std::string value = option->get_expected_min() == 0   ? "true"
                              : number != options.numbers.end() ? number->second
                                                                : option->results().back();
    text += formatted("{}={}\n", option->get_single_name(), printable(value));
  }
  for (const NodeClass& bought : options.acceptance.classes) {
    if (bought.gpus > 0) text += formatted("class.gpus={}\n", bought.gpus);
  }
  return text;
}

void declare(CLI::App& app, Options& options, const std::string& version) {
  app.name("rowgemm")->description(
      "rowgemm multiplies large dense matrices on any mix of GPUs and CPUs, with the same\n"
      "bits on all of them. Run it alone, under mpirun or under srun.\n");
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
  declare_subcommands(app, options);
}

CommandSyntax syntax_of(const CLI::App& command) {
  CommandSyntax syntax{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    OptionSyntax& added = syntax.options.emplace_back();
    for (const std::string& name : option->get_snames()) added.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) added.names.push_back("--" + name);
    if (option->get_expected_min() > 0) added.value = option->get_type_name();
    added.help = option->get_description();
    added.required = option->get_required();
  }
  for (const CLI::App* each : command.get_subcommands({}))
    syntax.commands.push_back(syntax_of(*each));
  return syntax;
}

/// A line with --config is parsed twice. The second time it has the file's settings among its
/// arguments, and `from_file` holds the file's classes and floors.
CommandLine parse(const std::vector<std::string>& arguments, const std::string& version,
                  const accept::Request* from_file) {
  CommandLine line;
  Options& options = line.options;
  if (from_file != nullptr) {
    options.acceptance.classes = from_file->classes;
    options.acceptance.floors = from_file->floors;
  }
  CLI::App app;
  declare(app, options, version);

  try {
    std::string complaint;
    try {
      app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::CallForHelp&) {
      line.help = app.help();
    } catch (const CLI::CallForVersion&) {
      line.help = version + "\n";
    } catch (const CLI::RequiredError& error) {
      if (!options.settings) complaint = error.what();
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
    CLI::App& command = *app.get_subcommands().front();
    if (from_file == nullptr && command.count("--config") > 0) {
      options.config = command.get_option("--config")->results().back();
      const std::vector<std::string> added = configured(command, options);
      std::vector<std::string> all = arguments;
      all.insert(std::ranges::find(all, options.command) + 1, added.begin(), added.end());
      return parse(all, version, &options.acceptance);
    }
    if (!complaint.empty()) {
      throw Error(Verdict::invalid,
                  formatted("{}: see rowgemm {} --help", complaint, options.command));
    }
    if (std::error_code absent;
        options.output && std::filesystem::equivalent(options.config, *options.output, absent)) {
      throw Error(Verdict::invalid,
                  formatted("{} is given twice: the output would replace the configuration",
                            options.config),
                  "output");
    }
    if (options.settings) line.help = settings_text(command, options);
  } catch (const Error& error) {
    line.misuse = error;
    options.settings = std::ranges::count(arguments, "--settings") > 0;
    options.json = std::find(arguments.begin(), arguments.end(), "--json") != arguments.end();
  }
  return line;
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments,
                               const std::string& version) {
  return parse(arguments, version, nullptr);
}

CommandSyntax program_syntax() {
  Options unused;
  CLI::App app;
  declare(app, unused, "");
  return syntax_of(app);
}

}  // namespace rowgemm::cli
