#include "kernels/tensor/sparse_matrix.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "models/base/text.hpp"

namespace tilebench {
namespace {

std::span<const std::int32_t> get_row(const SparsePattern& pattern, Index row) {
  return std::span(pattern.column_of)
      .subspan(pattern.row_starts[row], pattern.row_starts[row + 1] - pattern.row_starts[row]);
}

void copy_element(Tensor& to, Index to_index, const Tensor& from, Index from_index, Index bytes) {
  std::memcpy(to.get_bytes().data() + to_index * bytes, from.get_bytes().data() + from_index * bytes, bytes);
}

}  // namespace

SparseMatrix make_sparse_matrix(Index rows, Index columns, const std::vector<SparseEntry>& entries) {
  std::vector<Index> next(rows + 1);
  for (const auto& entry : entries) ++next[entry.row + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<SparseEntry> by_row(entries.size());
  for (const auto& entry : entries) by_row[next[entry.row]++] = entry;

  SparsePattern pattern{.rows = rows, .columns = columns, .row_starts = {0}};
  std::vector<double> values;
  for (Index row = 0; row < rows; ++row) {
    const auto begin = by_row.begin() + (row == 0 ? 0 : next[row - 1]);
    const auto end = by_row.begin() + next[row];
    // Values break ties, so that a sum of duplicates does not depend on their order.
    std::ranges::sort(begin, end, {}, [](const SparseEntry& entry) {
      return std::pair(entry.column, std::bit_cast<std::uint64_t>(entry.value));
    });
    for (auto entry = begin; entry != end; ++entry) {
      if (entry != begin && entry->column == pattern.column_of.back()) {
        values.back() += entry->value;
      } else {
        pattern.column_of.push_back(entry->column);
        values.push_back(entry->value);
      }
    }
    pattern.row_starts.push_back(pattern.get_nonzero_count());
  }
  return {std::move(pattern), Tensor::from_values(DType::fp64, {std::ssize(values)}, values)};
}

SparseMatrix extract_nonzeros(const Tensor& dense) {
  const Shape& shape = dense.get_shape();
  if ((shape.size() != 2 && shape.size() != 3) || dense.size() == 0) {
    throw InputError(
        std::format("weights are outputs x inputs, or groups x outputs x inputs, not {}", format_shape(shape)));
  }
  SparsePattern pattern{shape.size() == 3 ? shape[0] : 1, shape.end()[-2], shape.back(), 1, {0}, {}};
  if (std::max(pattern.groups * pattern.rows, pattern.columns) > max_sparse_dimension) {
    throw InputError(std::format("sparse weights have at most {} rows and columns", max_sparse_dimension));
  }
  std::vector<double> values;
  for (Index row = 0; row < pattern.groups * pattern.rows; ++row) {
    for (std::int32_t column = 0; column < pattern.columns; ++column) {
      const double value = dense.at(row * pattern.columns + column);
      if (value == 0) continue;
      pattern.column_of.push_back(column);
      values.push_back(value);
    }
    pattern.row_starts.push_back(pattern.get_nonzero_count());
  }
  return {std::move(pattern), Tensor::from_values(dense.get_type(), {std::ssize(values)}, values)};
}

Tensor to_dense(const SparsePattern& pattern, const Tensor& values) {
  const Index elements = pattern.groups * pattern.rows * pattern.columns;
  if (elements > max_sparse_entries) {
    throw Infeasible(std::format("with its zeros stored, this matrix has {} elements; the limit is {}",
                                 format_thousands(elements), format_thousands(max_sparse_entries)));
  }
  Tensor dense(values.get_type(), pattern.groups > 1 ? Shape{pattern.groups, pattern.rows, pattern.columns}
                                                     : Shape{pattern.rows, pattern.columns});
  const Index bytes = get_element_bytes(values.get_type());
  for (Index row = 0; row < pattern.groups * pattern.rows; ++row) {
    for (Index entry = pattern.row_starts[row]; entry < pattern.row_starts[row + 1]; ++entry) {
      copy_element(dense, row * pattern.columns + pattern.column_of[entry], values, entry, bytes);
    }
  }
  return dense;
}

SparsePattern to_block_pattern(const SparsePattern& pattern, Index edge) {
  SparsePattern squares{pattern.groups, ceil_div(pattern.rows, edge), ceil_div(pattern.columns, edge), 1, {0}, {}};
  // All rows of a square inside one block have the same pattern.
  const Index rows_to_read = pattern.block % edge == 0 ? 1 : edge;
  auto& found = squares.column_of;
  std::vector<Index> last_seen_in(squares.columns, -1);
  for (Index group = 0; group < pattern.groups; ++group) {
    for (Index top = 0; top < pattern.rows; top += edge) {
      const Index start = squares.get_nonzero_count();
      for (Index row = top; row < std::min(pattern.rows, top + rows_to_read); ++row) {
        for (const std::int32_t column : get_row(pattern, group * pattern.rows + row)) {
          const std::int32_t square = column / static_cast<std::int32_t>(edge);
          if (std::exchange(last_seen_in[square], start) != start) found.push_back(square);
        }
      }
      if (rows_to_read > 1) std::sort(found.begin() + start, found.end());
      squares.row_starts.push_back(squares.get_nonzero_count());
    }
  }
  return squares;
}

SparsePattern to_element_pattern(const SparsePattern& squares, Index edge, Index rows, Index columns) {
  SparsePattern pattern{squares.groups, rows, columns, edge, {0}, {}};
  const Index max = multiply_checked(squares.get_nonzero_count(), std::min(edge, rows) * std::min(edge, columns));
  if (max > max_sparse_entries) {
    throw Infeasible(std::format("the blocks hold {} entries, and a pattern at most {}", max, max_sparse_entries));
  }
  pattern.column_of.reserve(max);
  for (Index group = 0; group < squares.groups; ++group) {
    for (Index row = 0; row < rows; ++row) {
      for (const Index square : get_row(squares, group * squares.rows + row / edge)) {
        for (Index column = square * edge; column < std::min(columns, (square + 1) * edge); ++column) {
          pattern.column_of.push_back(static_cast<std::int32_t>(column));
        }
      }
      pattern.row_starts.push_back(pattern.get_nonzero_count());
    }
  }
  return pattern;
}

Index detect_block_edge(const SparsePattern& pattern) {
  for (const Index edge : {16, 8, 4}) {
    if (pattern.get_nonzero_count() == 0 || pattern.rows % edge != 0 || pattern.columns % edge != 0) continue;
    if (pattern.get_nonzero_count() % (edge * edge) != 0) continue;
    if (to_block_pattern(pattern, edge).get_nonzero_count() * edge * edge == pattern.get_nonzero_count()) return edge;
  }
  return 1;
}

SparseMatrix pad_to_blocks(const SparseMatrix& matrix, Index edge) {
  const SparsePattern& old = matrix.pattern;
  SparseMatrix padded{to_element_pattern(to_block_pattern(old, edge), edge, old.rows, old.columns), {}};
  padded.values = Tensor(matrix.values.get_type(), {padded.pattern.get_nonzero_count()});
  const Index bytes = get_element_bytes(matrix.values.get_type());
  for (Index row = 0; row < old.groups * old.rows; ++row) {
    Index place = padded.pattern.row_starts[row];
    for (Index entry = old.row_starts[row]; entry < old.row_starts[row + 1]; ++entry) {
      while (padded.pattern.column_of[place] != old.column_of[entry]) ++place;
      copy_element(padded.values, place, matrix.values, entry, bytes);
    }
  }
  return padded;
}

}  // namespace tilebench
