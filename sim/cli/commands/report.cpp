#include "sim/output/report.hpp"

#include "models/base/files.hpp"
#include "sim/cli/command.hpp"

namespace tilebench {
namespace {

int draw_report(const Arguments& arguments) {
  const std::filesystem::path out = arguments.options.get_string("out");
  if (out.empty()) throw InputError("report needs --out FILE.html");
  std::vector<NamedResults> files;
  for (const std::string& operand : arguments.operands) {
    std::filesystem::path path = operand;
    std::error_code ignored;
    if (is_directory(path, ignored)) path /= "results.json";
    protect_file(path);
    files.push_back({operand, parse_results(read_text_file(path), path.string())});
  }
  write_report(out, files);
  return 0;
}

}  // namespace

Command make_report_command() {
  return {"report",
          "RESULTS.json [OTHER.json]",
          "Draw results as one HTML page that works offline; two files are set side by side",
          {"report grid/results.json --out grid.html", "report before.json after.json --out change.html"},
          {{"out", "FILE.html", "the page to write"}},
          draw_report};
}

}  // namespace tilebench
