#include "sim/sparse_files/line_reader.hpp"

#include <algorithm>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

constexpr std::size_t longest_quote = 40;

}  // namespace

LineReader::LineReader(std::string_view contents, std::string name, std::string_view separators)
    : rest_(contents), name_(std::move(name)), separators_(separators) {
  if (contents.contains('\0')) fail("this is not plain text; save it as ASCII or UTF-8");
}

bool LineReader::read_next_line() {
  while (!rest_.empty()) {
    const auto end = std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
    line_ = {rest_.begin(), end};
    rest_.remove_prefix(line_.size());
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    ++lines_read_;
    skip_separators();
    if (!line_.empty()) {
      line_number_ = lines_read_;
      return true;
    }
  }
  return false;
}

void LineReader::skip_separators() {
  const auto is_separator = [&](char letter) { return std::ranges::contains(separators_, letter); };
  line_ = {std::ranges::find_if_not(line_, is_separator), line_.end()};
}

std::string_view LineReader::read_word() {
  const std::string_view found(line_.begin(), std::ranges::find_first_of(line_, separators_));
  line_.remove_prefix(found.size());
  skip_separators();
  return found;
}

std::string_view LineReader::read_required_word(std::string_view what) {
  if (line_.empty()) fail(std::format("{} is missing", what));
  return read_word();
}

Index LineReader::read_integer(std::string_view what, Index min, Index max) {
  const std::string_view text = read_required_word(what);
  const auto value = parse_integer(text);
  if (!value || *value < min || *value > max) {
    fail(std::format("{} is '{}', not a whole number from {} to {}", what, text.substr(0, longest_quote), min, max));
  }
  return *value;
}

double LineReader::read_double(std::string_view what) {
  const std::string_view text = read_required_word(what);
  if (const auto value = parse_real(text)) return *value;
  std::string from_fortran = to_lowercase(text);
  std::ranges::replace(from_fortran, 'd', 'e');
  if (const auto value = parse_real(from_fortran)) return *value;
  fail(std::format("{} is '{}', not a number such as -1.5e-3", what, text.substr(0, longest_quote)));
}

void LineReader::expect_line_end(std::string_view after) {
  if (!line_.empty()) fail(std::format("unexpected '{}' after {}", read_word().substr(0, longest_quote), after));
}

void LineReader::fail(std::string_view problem) const {
  throw InputError(std::format("{}:{}: {}", name_, line_number_, problem));
}

}  // namespace tilebench
