#include "sim/cli/user_code.hpp"

#include <print>

#include "models/base/text.hpp"

namespace tilebench {

std::vector<OptionInfo> list_user_code_options() {
  std::vector<OptionInfo> options = list_hardware_options();
  options.insert(options.end(), {{"I", "DIR", "a directory of headers", true, true},
                                 {"D", "NAME[=VALUE]", "define a macro", false, true},
                                 {"cflags", "FLAGS", "more flags for clang, as in --cflags='-O2 -Wall'", false, true}});
  return options;
}

pulp::CompileRequest read_compile_request(const Arguments& arguments) {
  pulp::CompileRequest request{.files = {arguments.operands.begin(), arguments.operands.end()}};
  for (const char* option : {"I", "D"})
    for (const std::string& value : arguments.get_values(option))
      request.flags.push_back(std::format("-{}{}", option, value));
  for (const std::string& flags : arguments.get_values("cflags"))
    for (std::string& flag : split(flags, ' '))
      if (!flag.empty()) request.flags.push_back(std::move(flag));
  return request;
}

void show_warnings(const std::string& warnings) {
  if (!warnings.empty()) std::print(stderr, "{}\n", warnings);
}

}  // namespace tilebench
