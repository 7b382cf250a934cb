#pragma once

#include "sim/cli/command.hpp"

namespace tilebench {

/// Everything after the program's name. Prints any error, and returns the exit status.
int run_command_line(const std::vector<std::string>& command_line);

/// `command_line` are the arguments after the command's name.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& command_line);

std::string format_general_help();
std::string format_command_help(const Command& command);

}  // namespace tilebench
