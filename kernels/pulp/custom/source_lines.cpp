#include "kernels/pulp/custom/source_lines.hpp"

#include "kernels/pulp/runtime/compile.hpp"
#include "models/base/files.hpp"
#include "models/base/process.hpp"
#include "models/base/text.hpp"

namespace tilebench::pulp {

std::string SourceLine::format_location() const { return std::format("{}:{}", file, line); }

std::optional<SourceLine> find_source_line(std::string_view elf, std::uint32_t pc) {
  const TemporaryDirectory directory;
  const std::filesystem::path program = directory.get_path() / "program.elf";
  write_file(program, elf);
  // The compiler gives no line to an instruction that it has merged from several; one just before it is then nearest.
  std::vector<std::string> command_line = {"llvm-symbolizer-22", "--relativenames", "--no-debuginfod",
                                           "--obj=" + program.string()};
  for (std::uint32_t back = 0; back < 64; back += 2) command_line.push_back(std::format("{:#x}", pc - back));
  // Each frame, from the innermost, is a line with the function and one with FILE:LINE:COLUMN.
  std::vector<std::string> lines = split(run_process(command_line).output, '\n');
  std::erase(lines, "");
  for (std::size_t at = 0; at + 1 < lines.size(); at += 2) {
    const std::string place = lines[at + 1].substr(0, lines[at + 1].rfind(':'));
    const std::string file = place.substr(0, place.rfind(':'));
    const Index line = parse_integer(place.substr(place.rfind(':') + 1)).value_or(0);
    if (line > 0 && !file.contains(builtin_directory)) return SourceLine{file, static_cast<int>(line), lines[at]};
  }
  return std::nullopt;
}

}  // namespace tilebench::pulp
