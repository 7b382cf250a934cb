// Small helpers for reading what users type.
#pragma once

#include <format>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/integers.hpp"

namespace tilebench {

std::string_view trim(std::string_view text);
std::string to_lowercase(std::string_view text);
/// Trimmed pieces; empty ones are kept.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// Formats each element of `values` with `specification`, and joins the results with `separator`.
template <std::ranges::forward_range Range>
std::string format_list(const Range& values, std::string_view separator,
                        std::format_string<const std::ranges::range_value_t<Range>&> specification = "{}") {
  std::vector<std::string> pieces;
  pieces.reserve(std::ranges::distance(values));
  for (const auto& value : values) pieces.push_back(std::format(specification, value));
  return join(pieces, separator);
}

/// The shortest text that parses back to `value`, without an exponent from 1e-4 up to 1e16.
std::string format_double(double value);

/// Empty unless all of the text is a number in range.
std::optional<Index> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// 1234567 as "1,234,567".
std::string format_thousands(Index value);
/// The text as one word for a POSIX shell.
std::string quote_for_shell(std::string_view text);
/// "unknown KIND 'name'; did you mean 'nearest'?", or the known names if none is near.
std::string format_unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

}  // namespace tilebench
