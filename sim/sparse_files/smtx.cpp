
#include "sim/sparse_files/line_reader.hpp"
#include "sim/sparse_files/sparse_file.hpp"

namespace tilebench {

SparseMatrix parse_smtx(std::string_view contents, const std::string& name) {
  LineReader reader(contents, name, " \t,");
  if (!reader.read_next_line()) reader.fail("the file is empty; it should begin with 'rows, columns, entries'");
  const Index rows = reader.read_integer("the number of rows", 1, max_sparse_dimension);
  const Index columns = reader.read_integer("the number of columns", 1, max_sparse_dimension);
  const Index count = reader.read_integer("the number of entries", 0, max_sparse_entries);
  reader.expect_line_end("the sizes");
  if (rows + count > std::ssize(contents) / 2) {
    reader.fail(std::format("{} rows and {} entries cannot fit in a file of {} bytes; was it cut short?", rows, count,
                            contents.size()));
  }

  if (!reader.read_next_line()) reader.fail("the file ends before the line of row starts");
  std::vector<Index> starts{reader.read_integer("the first row start", 0, 0)};
  for (Index row = 1; row < rows; ++row) starts.push_back(reader.read_integer("a row start", starts.back(), count));
  starts.push_back(reader.read_integer("the end of the last row", count, count));
  reader.expect_line_end("the row starts");

  if (count > 0 && !reader.read_next_line()) reader.fail("the file ends before the line of columns");
  std::vector<SparseEntry> entries;
  entries.reserve(count);
  for (std::int32_t row = 0; row < rows; ++row) {
    while (std::ssize(entries) < starts[row + 1]) {
      entries.push_back({row, static_cast<std::int32_t>(reader.read_integer("a column", 0, columns - 1)), 1});
    }
  }
  reader.expect_line_end("the columns");
  SparseMatrix matrix = make_sparse_matrix(rows, columns, entries);
  if (matrix.pattern.get_nonzero_count() != count) reader.fail("a row lists the same column twice");
  if (reader.read_next_line()) reader.expect_line_end("the last line");
  return matrix;
}

}  // namespace tilebench
