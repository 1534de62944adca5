#include <algorithm>
#include <cctype>
#include <sstream>

#include "cli/manual/manual.hpp"
#include "model/text.hpp"

namespace rowgemm::manual {
namespace {

constexpr std::string_view script_opening = R"(# shellcheck shell=bash
# Completion of rowgemm's commands, options and choices. Other words complete as file names.
_rowgemm() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command='' listed=''
  local words=''
  ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
  # bash makes a word of the sign in --option=value.
  if [[ $word == = ]]; then
    word=''
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  [[ $word != *,* ]] || listed=${word%,*},
  case $command:$before:$word in
)";

constexpr std::string_view ending = R"(  esac
  # shellcheck disable=SC2207 # none of the words has a space
  COMPREPLY=($(compgen -P "$listed" -W "$words" -- "${word##*,}"))
}
complete -o default -F _rowgemm rowgemm
)";

/// The fixed words among "auto|equal|W,...". Capitals stand for a value of the user's.
std::vector<std::string> choices_in(const std::string& value) {
  std::vector<std::string> choices;
  std::istringstream parts(value.substr(0, value.find(',')));
  for (std::string part; std::getline(parts, part, '|');) {
    if (std::ranges::none_of(part, ::isupper)) choices.push_back(part);
  }
  return choices;
}

std::vector<std::string> option_names(const cli::CommandSyntax& command) {
  std::vector<std::string> names;
  for (const cli::OptionSyntax& option : command.options)
    names.insert(names.end(), option.names.begin(), option.names.end());
  return names;
}

std::string branch(const std::string& pattern, const std::vector<std::string>& words) {
  return formatted("    {}) words='{}' ;;\n", pattern, joined(words, " "));
}

}  // namespace

std::string completion(const cli::CommandSyntax& program) {
  std::string script(script_opening);
  std::vector<std::string> commands;
  for (const cli::CommandSyntax& command : program.commands) {
    commands.push_back(command.name);
    for (const cli::OptionSyntax& option : command.options) {
      const std::vector<std::string> choices = choices_in(option.value);
      for (const std::string& name : option.names) {
        if (!choices.empty()) script += branch(command.name + ":" + name + ":*", choices);
      }
    }
    script += branch(command.name + ":*:-*", option_names(command));
  }
  return script + branch(":*:-*", option_names(program)) + branch(":*", commands) +
         std::string(ending);
}

}  // namespace rowgemm::manual
