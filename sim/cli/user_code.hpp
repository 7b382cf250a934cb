// Options common to the commands that compile users' C.
#pragma once

#include "sim/api/user_code.hpp"
#include "sim/cli/command.hpp"

namespace tilebench {

/// The hardware options, with -I, -D and cflags.
std::vector<OptionInfo> list_user_code_options();

/// The operands as source files, with the compiler's flags.
pulp::CompileRequest read_compile_request(const Arguments& arguments);
void show_warnings(const std::string& warnings);

}  // namespace tilebench
