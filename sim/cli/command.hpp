// The table of commands. Parsing, help, bash completion and error handling all come from its rows.
#pragma once

#include "sim/api/registry.hpp"
#include "sim/scenario/scenario.hpp"

namespace tilebench {

struct Arguments {
  std::vector<std::string> operands;
  Settings options;  ///< A flag has the text "true".
  std::map<std::string, std::vector<std::string>> repeated;

  /// The values of a repeatable option, in order.
  std::vector<std::string> get_values(const std::string& key) const;
};

struct Command {
  std::string name;      ///< One or two words, as "verify rtl".
  std::string operands;  ///< For help, as "[FILE]" or "FILE.c...". Their count is checked against it.
  std::string summary;
  std::vector<std::string> examples;  ///< Command lines without the leading "tilebench".
  std::vector<OptionInfo> options;    ///< A one-letter key is a short option, such as -I.
  /// Returns the exit status. InputError becomes 2, Infeasible 3 and SimulationFault 1. stdout is checked afterwards.
  int (*run)(const Arguments&);
};

std::vector<Command> list_commands();

// One for each file of commands/.
Command make_compare_command();
Command make_completion_command();
Command make_exec_command();
Command make_export_kernel_command();
Command make_export_rtl_command();
Command make_inspect_command();
Command make_list_command();
Command make_report_command();
Command make_run_command();
Command make_sweep_command();
Command make_verify_kernel_command();
Command make_verify_rtl_command();

/// hardware and set; also format.
std::vector<OptionInfo> list_hardware_options();
OptionInfo make_format_option();
/// Those, with strategy, input, dim, jobs and every layer option.
std::vector<OptionInfo> list_scenario_options();

/// The KEY=VALUE pairs of --set.
Settings read_hardware_overrides(const Arguments& arguments);
/// Loads the single machine that the options name, or the default one, with --set applied.
Hardware load_single_hardware(const Arguments& arguments, const std::string& default_value);
/// The file in the first operand, if any, with the options on top.
Scenario read_scenario(const Arguments& arguments);
/// --jobs, or the host's cores.
int read_job_count(const Arguments& arguments);

enum class OutputFormat { table, json, csv };
OutputFormat read_output_format(const Arguments& arguments);

}  // namespace tilebench
