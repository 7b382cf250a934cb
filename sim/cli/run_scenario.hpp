// The common implementation of `run` and `compare`.
#pragma once

#include "sim/cli/command.hpp"

namespace tilebench {

std::vector<OptionInfo> list_run_options();
int run_scenario_command(const Arguments& arguments, bool compare);

}  // namespace tilebench
