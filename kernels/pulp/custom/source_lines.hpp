// Maps code addresses to the user's source lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tilebench::pulp {

struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;

  /// "FILE:LINE"
  std::string format_location() const;
};

/// The innermost line at this address that is not the runtime's own; nothing if the program has no line table.
std::optional<SourceLine> find_source_line(std::string_view elf, std::uint32_t pc);

}  // namespace tilebench::pulp
