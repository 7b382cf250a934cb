#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tilebench {

struct ProcessResult {
  int status = 0;      ///< 128 + the signal, if one ended it.
  std::string output;  ///< stdout and stderr together.
};

/// Runs a program from PATH, without a shell, and waits. An InputError names a program that is not installed.
ProcessResult run_process(const std::vector<std::string>& command_line, const std::filesystem::path& directory = {});

/// Calls the function in a forked process, for libraries that can crash on invalid input. Returns nothing if it crashed
/// or threw.
std::optional<std::string> call_isolated(const std::function<std::string()>& function);

}  // namespace tilebench
