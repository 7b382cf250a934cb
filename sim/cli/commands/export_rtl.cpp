
#include <print>

#include "models/base/text.hpp"
#include "sim/api/export.hpp"
#include "sim/cli/command.hpp"

namespace tilebench {
namespace {

int export_rtl(const Arguments& arguments) {
  const std::filesystem::path directory = arguments.options.get_string("out");
  if (directory.empty()) throw InputError("export rtl needs --out DIR");
  std::print(stderr, "wrote {} files; after a change, run: tilebench verify rtl --rtl {}\n",
             export_rtl_sources(directory), quote_for_shell(directory.string()));
  return 0;
}

}  // namespace

Command make_export_rtl_command() {
  return {"export rtl",
          "",
          "Write the matmul engine's SystemVerilog, as a start for your own",
          {"export rtl --out my-engine"},
          {{"out", "DIR", "the directory to write", true}},
          export_rtl};
}

}  // namespace tilebench
