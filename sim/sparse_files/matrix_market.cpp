
#include <algorithm>

#include "models/base/text.hpp"
#include "sim/sparse_files/line_reader.hpp"
#include "sim/sparse_files/sparse_file.hpp"

namespace tilebench {
namespace {

class MatrixMarketParser {
 public:
  MatrixMarketParser(std::string_view contents, const std::string& name)
      : reader_(contents, name, " \t"), file_bytes_(std::ssize(contents)) {}

  SparseMatrix parse() {
    read_banner();
    read_sizes();
    entries_.reserve(is_general() ? count_ : 2 * count_);
    if (is_array_) {
      read_array();
    } else {
      read_coordinates();
    }
    if (read_next_data_line())
      reader_.fail(std::format("there are more entries than the {} that the sizes give", count_));
    return make_sparse_matrix(rows_, columns_, entries_);
  }

 private:
  bool is_general() const { return symmetry_ == "general"; }
  bool is_skew() const { return symmetry_ == "skew-symmetric"; }

  std::string read_keyword(std::string_view kind, const std::vector<std::string>& known) {
    std::string word = to_lowercase(reader_.read_word());
    if (word == "complex") reader_.fail("complex weights are not supported");
    if (word.empty()) reader_.fail(std::format("the first line lacks its {}: {}", kind, join(known, ", ")));
    if (!std::ranges::contains(known, word)) reader_.fail(format_unknown_name(kind, word, known));
    return word;
  }

  void read_banner() {
    const std::string first = reader_.read_next_line() ? to_lowercase(reader_.read_word()) : "";
    if (first != "%%matrixmarket" && first != "%matrixmarket") {
      reader_.fail("a Matrix Market file begins like '%%MatrixMarket matrix coordinate real general'");
    }
    read_keyword("object", {"matrix"});
    is_array_ = read_keyword("format", {"coordinate", "array"}) == "array";
    has_values_ = read_keyword("field", {"real", "double", "integer", "unsigned-integer", "pattern"}) != "pattern";
    symmetry_ = read_keyword("symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
    if (is_array_ && !has_values_) reader_.fail("an array holds values, so its field cannot be pattern");
  }

  bool read_next_data_line() {
    while (reader_.read_next_line()) {
      if (!reader_.line_starts_with('%')) return true;
    }
    return false;
  }

  void read_sizes() {
    if (!read_next_data_line()) reader_.fail("the file ends before the line of sizes");
    rows_ = reader_.read_integer("the number of rows", 1, max_sparse_dimension);
    columns_ = reader_.read_integer("the number of columns", 1, max_sparse_dimension);
    if (!is_general() && rows_ != columns_) reader_.fail(std::format("a {} matrix must be square", symmetry_));
    if (is_array_) {
      count_ = is_general() ? rows_ * columns_ : rows_ * (is_skew() ? rows_ - 1 : rows_ + 1) / 2;
    } else {
      count_ = reader_.read_integer("the number of entries", 0, max_sparse_entries);
    }
    reader_.expect_line_end("the sizes");
    if (count_ > file_bytes_ / 2) {
      reader_.fail(std::format("{} entries cannot fit in a file of {} bytes; was it cut short?", count_, file_bytes_));
    }
  }

  void start_entry(Index read) {
    if (!read_next_data_line()) reader_.fail(std::format("the file ends after {} of its {} entries", read, count_));
  }

  void finish_entry(Index row, Index column) {
    const SparseEntry entry{static_cast<std::int32_t>(row), static_cast<std::int32_t>(column),
                            has_values_ ? reader_.read_double("the value") : 1};
    reader_.expect_line_end("the entry");
    entries_.push_back(entry);
    if (!is_general() && row != column) {
      entries_.push_back({entry.column, entry.row, is_skew() ? -entry.value : entry.value});
    }
  }

  void read_array() {
    Index read = 0;
    for (Index column = 0; column < columns_; ++column) {
      for (Index row = is_general() ? 0 : column + (is_skew() ? 1 : 0); row < rows_; ++row) {
        start_entry(read++);
        finish_entry(row, column);
      }
    }
  }

  void read_coordinates() {
    bool below = false;
    bool above = false;
    for (Index read = 0; read < count_; ++read) {
      start_entry(read);
      const Index row = reader_.read_integer("the row", 1, rows_) - 1;
      const Index column = reader_.read_integer("the column", 1, columns_) - 1;
      below = below || row > column;
      above = above || row < column;
      if (!is_general() && below && above) {
        reader_.fail(
            std::format("a {} file lists one triangle, but this has entries on both sides of the diagonal; "
                        "if it lists the whole matrix, call it general",
                        symmetry_));
      }
      finish_entry(row, column);
    }
  }

  LineReader reader_;
  Index file_bytes_;
  bool is_array_ = false;
  bool has_values_ = true;
  std::string symmetry_;
  Index rows_ = 0;
  Index columns_ = 0;
  Index count_ = 0;
  std::vector<SparseEntry> entries_;
};

}  // namespace

SparseMatrix parse_matrix_market(std::string_view contents, const std::string& name) {
  return MatrixMarketParser(contents, name).parse();
}

}  // namespace tilebench
