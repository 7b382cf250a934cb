
#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "models/base/text.hpp"
#include "sim/cli/command_line.hpp"

namespace tilebench {
namespace {
namespace po = boost::program_options;

void require_operand_count(const Command& command, const std::vector<std::string>& operands) {
  const bool needs_one = !command.operands.empty() && !command.operands.starts_with('[');
  if (needs_one && operands.empty())
    throw InputError(std::format("{0} needs {1}; see `tilebench {0} --help`", command.name, command.operands));
  if (command.operands.contains("...")) return;
  const std::size_t max =
      command.operands.empty() ? 0 : 1 + std::ranges::count(command.operands, '[') - (needs_one ? 0 : 1);
  if (operands.size() > max)
    throw InputError(std::format("unexpected '{}'; see `tilebench {} --help`", operands[max], command.name));
}

}  // namespace

Arguments parse_arguments(const Command& command, const std::vector<std::string>& command_line) {
  std::map<std::string, const OptionInfo*> by_spelling;
  po::options_description declared;
  for (const OptionInfo& option : command.options) {
    const bool is_short = option.key.size() == 1;
    if (!by_spelling.emplace((is_short ? "-" : "--") + option.key, &option).second) continue;
    declared.add_options()((is_short ? "," + option.key : option.key).c_str(),
                           new po::untyped_value(option.value.empty()));
  }
  // A flag consumes no argument, but --flag=false overrides a flag that a scenario sets.
  const auto flag_with_value = [&](std::vector<std::string>& rest) {
    const auto equals = rest[0].find('=');
    const auto known = by_spelling.find(rest[0].substr(0, equals));
    if (equals == std::string::npos || known == by_spelling.end() || !known->second->value.empty())
      return std::vector<po::option>();
    po::option flag;
    flag.original_tokens = {rest[0]};
    flag.string_key = known->second->key;
    rest.erase(rest.begin());
    return std::vector{flag};
  };

  std::vector<po::option> parsed;
  try {
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    parsed = po::command_line_parser(command_line)
                 .options(declared)
                 .style(style)
                 .extra_style_parser(flag_with_value)
                 .run()
                 .options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> known;
    known.reserve(by_spelling.size());
    for (const auto& entry : by_spelling) known.push_back(entry.first);
    throw InputError(format_unknown_name("option", split(error.get_option_name(), '=')[0], known));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }

  Arguments arguments;
  for (const po::option& given : parsed) {
    if (given.string_key.empty()) {
      arguments.operands.push_back(given.value.at(0));
      continue;
    }
    const std::string spelling = given.string_key.starts_with('-') ? given.string_key : "--" + given.string_key;
    const OptionInfo& option = *by_spelling.at(spelling);
    const auto flag_parts = split(given.original_tokens.at(0), '=');
    const std::string text = !given.value.empty() ? given.value[0] : flag_parts.size() > 1 ? flag_parts[1] : "true";
    if (option.repeatable) {
      arguments.repeated[option.key].push_back(text);
    } else if (arguments.options.has(option.key) && arguments.options.get_string(option.key) != text) {
      throw InputError(
          std::format("{} is given twice, as '{}' and '{}'", spelling, arguments.options.get_string(option.key), text));
    } else {
      arguments.options.set(option.key, {text});
    }
  }
  require_operand_count(command, arguments.operands);
  return arguments;
}

}  // namespace tilebench
