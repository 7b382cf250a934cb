
#include <print>

#include "models/base/text.hpp"
#include "sim/cli/json_output.hpp"
#include "sim/cli/user_code.hpp"
#include "sim/output/csv.hpp"
#include "sim/output/table/text_table.hpp"

namespace tilebench {
namespace {

using pulp::KernelFailure;
using pulp::KernelReport;

/// The command as it was given, on one shape.
std::string format_kernel_replay(const Arguments& arguments, const KernelFailure& failure) {
  std::string command = "tilebench verify kernel";
  for (const std::string& file : arguments.operands)
    command += ' ' + quote_for_shell(file.starts_with('-') ? "./" + file : file);
  const auto add = [&](const std::string& key, const std::string& value) {
    const char* const between = key.size() == 1 ? "" : value.starts_with('-') ? "=" : " ";
    command += std::format(" {}{}{}{}", key.size() == 1 ? "-" : "--", key, between, quote_for_shell(value));
  };
  for (const auto& [key, values] : arguments.repeated)
    for (const std::string& value : values) add(key, value);
  for (const auto& [key, setting] : arguments.options.get_entries())
    if (key != "shape" && key != "format") add(key, setting.text);
  add("shape", pulp::format_matmul_shape(failure.shape));
  return command;
}

std::string format_located_message(const KernelFailure& failure) {
  return failure.line ? failure.line->format_location() + ": " + failure.message : failure.message;
}

std::string format_kernel_report_json(const KernelReport& report, const Arguments& arguments) {
  JsonOutput failures = JsonOutput::array();
  for (const KernelFailure& failure : report.failures) {
    const auto& line = failure.line;
    failures.push_back({{"kind", failure.kind},
                        {"shape", pulp::format_matmul_shape(failure.shape)},
                        {"message", format_located_message(failure)},
                        {"core", failure.core ? JsonOutput(*failure.core) : nullptr},
                        {"file", line ? JsonOutput(line->file) : nullptr},
                        {"line", line ? JsonOutput(line->line) : nullptr},
                        {"cases", failure.failed_cases},
                        {"replay", format_kernel_replay(arguments, failure)}});
  }
  return format_json(
      JsonOutput{{"cases", report.cases}, {"too_large", report.too_large}, {"failures", std::move(failures)}});
}

std::string format_kernel_report_csv(const KernelReport& report, const Arguments& arguments) {
  std::string text = "kind,shape,cases,message,replay\n";
  for (const KernelFailure& failure : report.failures)
    text += std::format("{},{},{},{},{}\n", failure.kind, pulp::format_matmul_shape(failure.shape),
                        failure.failed_cases, escape_csv_field(format_located_message(failure)),
                        escape_csv_field(format_kernel_replay(arguments, failure)));
  return text;
}

std::string format_kernel_report(const KernelReport& report, const Arguments& arguments) {
  std::string text;
  for (const KernelFailure& failure : report.failures)
    text += std::format("{} at {} ({} of {} shapes)\n  {}\n  replay: {}\n\n", failure.kind,
                        pulp::format_matmul_shape(failure.shape), format_thousands(failure.failed_cases),
                        format_thousands(report.cases), escape_control_characters(format_located_message(failure)),
                        escape_control_characters(format_kernel_replay(arguments, failure)));
  text += std::format("{}: {} shape{} tried", report.failures.empty() ? "pass" : "fail", format_thousands(report.cases),
                      report.cases == 1 ? "" : "s");
  return text + (report.too_large > 0 ? std::format("; {} more do not fit in L1\n", report.too_large) : "\n");
}

pulp::KernelCheckOptions read_kernel_check_options(const Settings& given) {
  pulp::KernelCheckOptions options{.seed = read_seed(given),
                                   .cycle_limit = given.get_integer("max-cycles", 0, 1, Index{1} << 40)};
  if (given.has("shape")) {
    const std::vector<Index> sizes = given.get_integers("shape", 1, 1 << 20);
    if (sizes.size() != 3) given.reject("shape", "write it as MxKxN");
    options.shape = {sizes[0], sizes[1], sizes[2]};
    options.print = [](std::string_view text) { std::print(stderr, "{}", text); };
  }
  return options;
}

int verify_kernel(const Arguments& arguments) {
  const OutputFormat format = read_output_format(arguments);
  pulp::CompileRequest request = read_compile_request(arguments);
  request.stack_bytes = round_up(arguments.options.get_integer("stack-bytes", 0, 64, 1 << 24), 16);
  const KernelReport report = verify_user_kernel(request, load_single_hardware(arguments, "pulp-open"),
                                                 read_kernel_check_options(arguments.options));
  show_warnings(report.warnings);
  std::print("{}", format == OutputFormat::json  ? format_kernel_report_json(report, arguments)
                   : format == OutputFormat::csv ? format_kernel_report_csv(report, arguments)
                                                 : format_kernel_report(report, arguments));
  return report.failures.empty() ? 0 : 1;
}

}  // namespace

Command make_verify_kernel_command() {
  std::vector<OptionInfo> options = list_user_code_options();
  options.insert(options.end(),
                 {{"shape", "MxKxN", "try only this shape, and show what the kernel prints"},
                  {"seed", "N", "of the values and the random shapes (default 1)"},
                  {"stack-bytes", "N", std::format("for each core (default {})", pulp::kernel_stack_bytes)},
                  {"max-cycles", "N", "a longer call has hung (default 1,000,000, and 400 for each product)"}});
  return {"verify kernel",
          "FILE.c...",
          "Search your PULP matmul for wrong values, stray accesses, races, hangs and traps",
          {"verify kernel matmul.c", "verify kernel wrapper.c library.c -I include --set cores=4"},
          options,
          verify_kernel};
}

}  // namespace tilebench
