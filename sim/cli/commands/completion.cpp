
#include <print>
#include <set>

#include "models/base/text.hpp"
#include "sim/api/listings.hpp"
#include "sim/cli/command.hpp"

namespace tilebench {
namespace {

using Choices = std::map<std::string, std::set<std::string>>;

/// What may follow each option. Placeholders such as FILE are in capitals, and complete as file names.
Choices list_values_by_option() {
  Choices values;
  for (const Command& command : list_commands()) {
    for (const OptionInfo& option : command.options) {
      for (const std::string& word : split(option.value, '|')) {
        if (!word.empty() && word == to_lowercase(word)) values["--" + option.key].insert(word);
      }
    }
  }
  const auto add_column = [&](const char* option, const Listing& rows, std::size_t column) {
    for (const auto& row : std::span(rows).subspan(1))
      values[option].insert(row[column].substr(0, row[column].find("FILE")));
  };
  add_column("--hardware", list_presets(), 0);
  add_column("--op", list_op_keys(), 0);
  add_column("--strategy", list_strategies(""), 2);
  values["--dtype"].insert_range(compute_type_names());
  return values;
}

/// The completions for each command prefix.
Choices list_completions_by_command() {
  Choices command_line{{"", {"--help", "--version"}}};
  for (const Command& command : list_commands()) {
    const auto name = split(command.name, ' ');
    command_line[""].insert(name[0]);
    if (name.size() > 1) command_line[name[0]].insert(name[1]);
    command_line[command.name].insert("--help");
    for (const OptionInfo& option : command.options)
      command_line[command.name].insert((option.key.size() == 1 ? "-" : "--") + option.key);
    if (command.operands.contains('|')) {
      for (const std::string& word : split(command.operands, '|')) command_line[command.name].insert(word);
    }
  }
  return command_line;
}

std::string format_bash_table(const Choices& choices, const std::string& prefix) {
  std::string text;
  for (const auto& [key, command_line] : choices) {
    text += std::format("    [{}]={}\n", quote_for_shell(prefix + key),
                        quote_for_shell(join({command_line.begin(), command_line.end()}, " ")));
  }
  return text;
}

int print_completion(const Arguments& /*arguments*/) {
  std::print(R"(_tilebench() {{
  local -A values=(
{}  )
  local -A words=(
{}  )
  local choices=${{words[:]}}
  ((COMP_CWORD > 1)) && choices=${{words[":${{COMP_WORDS[1]}}"]-}}
  ((COMP_CWORD > 2)) && choices=${{words[":${{COMP_WORDS[1]}} ${{COMP_WORDS[2]}}"]-$choices}}
  [[ $2 == -* ]] || choices=$(tr ' ' '\n' <<<"$choices" | grep -v '^-')
  mapfile -t COMPREPLY < <(compgen -W "${{values[${{3:-.}}]-$choices}}" -- "$2")
}}
complete -o default -F _tilebench tilebench
)",
             format_bash_table(list_values_by_option(), ""), format_bash_table(list_completions_by_command(), ":"));
  return 0;
}

}  // namespace

Command make_completion_command() {
  return {"completion", "", "Print the bash completion script", {"completion > tilebench.bash"}, {}, print_completion};
}

}  // namespace tilebench
