
#include <set>

#include "sim/cli/command_line.hpp"
#include "sim/output/table/text_table.hpp"
#include "sim/scenario/op_table.hpp"

namespace tilebench {
namespace {

/// The keys that only ops beyond the three main ones have; `list ops` shows those.
std::set<std::string> list_keys_of_other_ops() {
  std::set<std::string> keys;
  for (const bool main_ones : {false, true}) {
    for (const OpDefinition& op : get_op_definitions()) {
      if (main_ones != (op.name == "matmul" || op.name == "fc" || op.name == "sparse-fc")) continue;
      for (const OptionInfo& option : op.options) {
        if (main_ones) {
          keys.erase(option.key);
        } else {
          keys.insert(option.key);
        }
      }
    }
  }
  return keys;
}

}  // namespace

std::string format_general_help() {
  TextTable commands({"Commands:", ""});
  for (const Command& command : list_commands()) commands.add({"  " + command.name, command.summary});
  return std::format(
      R"(tilebench: which way of splitting a layer is fastest on an IPU or a PULP cluster, and is it still right?

{}
Try:
  tilebench compare --hardware ipu-gc200 --op fc --shape 128x768x3072 --dtype fp16
  tilebench COMMAND --help

Exit status: 0 done; 1 a check failed or a program faulted; 2 bad input; 3 a layer does not fit.
)",
      commands.render());
}

std::string format_command_help(const Command& command) {
  std::string text = std::format("Usage: tilebench {} {}{}[options]\n{}\n", command.name, command.operands,
                                 command.operands.empty() ? "" : " ", command.summary);
  const std::set<std::string> rare = list_keys_of_other_ops();
  const bool takes_any_op = std::ranges::contains(command.options, "op", &OptionInfo::key);
  TextTable options({"Options:", ""});
  std::set<std::string> shown;
  for (const OptionInfo& option : command.options) {
    if ((takes_any_op && rare.contains(option.key)) || !shown.insert(option.key).second) continue;
    options.add({std::format("  {}{} {}", option.key.size() == 1 ? "-" : "--", option.key, option.value),
                 option.help + (option.repeatable ? " (repeatable)" : "")});
  }
  if (!shown.empty()) text += "\n" + options.render();
  if (takes_any_op) text += "  The keys of other ops are options too: see `tilebench list keys`.\n";
  text += "\nExamples:\n";
  for (const std::string& example : command.examples) text += std::format("  tilebench {}\n", example);
  return text;
}

}  // namespace tilebench
