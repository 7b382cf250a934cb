// Sparse matrices on the host, and ways to and from dense ones. Only to_dense grows with rows x columns.
#pragma once

#include "kernels/tensor/sparse_pattern.hpp"
#include "kernels/tensor/tensor.hpp"

namespace tilebench {

/// The most rows (of all groups together), columns and entries that a pattern may have.
inline constexpr Index max_sparse_dimension = Index{1} << 24;
inline constexpr Index max_sparse_entries = Index{1} << 28;

struct SparseMatrix {
  SparsePattern pattern;
  Tensor values;  ///< One for each entry of the pattern.
};

struct SparseEntry {
  std::int32_t row;
  std::int32_t column;
  double value;
};

/// Entries may be in any order. Duplicate entries are summed, and an explicit zero stays in the pattern.
SparseMatrix make_sparse_matrix(Index rows, Index columns, const std::vector<SparseEntry>& entries);
/// The elements of a [rows, columns] or [groups, rows, columns] tensor that are not zero.
SparseMatrix extract_nonzeros(const Tensor& dense);
/// [rows, columns], or [groups, rows, columns] if there are several groups; zero off the pattern. Throws
/// Infeasible if that is more than max_sparse_entries elements.
Tensor to_dense(const SparsePattern& pattern, const Tensor& values);

/// One entry for each square of this edge that holds any.
SparsePattern to_block_pattern(const SparsePattern& pattern, Index edge);
/// The inverse: the pattern of all elements of `squares` that are within rows x columns.
SparsePattern to_element_pattern(const SparsePattern& squares, Index edge, Index rows, Index columns);
/// The largest of 16, 8 and 4 such that the pattern is made of whole squares of that edge, or else 1.
Index detect_block_edge(const SparsePattern& pattern);
/// Fills up every square that holds an entry with stored zeros.
SparseMatrix pad_to_blocks(const SparseMatrix& matrix, Index edge);

}  // namespace tilebench
