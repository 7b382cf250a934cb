#pragma once

#include <string>
#include <string_view>

#include "models/base/integers.hpp"

namespace tilebench {

/// Tokenizes numeric text, and tracks the line number for error messages. Lines end in LF, CRLF or CR.
class LineReader {
 public:
  /// Words are separated by any of `separators`.
  LineReader(std::string_view contents, std::string name, std::string_view separators);

  /// Moves to the next line that has a word, and says whether there is one.
  bool read_next_line();
  bool line_starts_with(char letter) const { return line_.starts_with(letter); }
  /// Empty at the end of the line.
  std::string_view read_word();
  Index read_integer(std::string_view what, Index min, Index max);
  double read_double(std::string_view what);
  void expect_line_end(std::string_view after);

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void skip_separators();
  std::string_view read_required_word(std::string_view what);

  std::string_view rest_;
  std::string_view line_;
  std::string name_;
  std::string_view separators_;
  Index lines_read_ = 0;
  Index line_number_ = 1;
};

}  // namespace tilebench
