// A view of a tensor as a stack of matrices, by a map from (group, row, column) to an element. Transposes, broadcasts,
// slices and convolution patches are all such maps, so later stages need not distinguish them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kernels/tensor/interval.hpp"
#include "kernels/tensor/tensor.hpp"

namespace tilebench {

/// One digit of a mixed-radix index. Incrementing it advances `stride` elements in the tensor.
struct StridedDim {
  Index size = 1;
  Index stride = 0;
  int window = -1;  ///< If not -1, a step also moves that window's coordinate by `step`.
  Index step = 0;

  bool operator==(const StridedDim&) const = default;
};

/// A coordinate that starts at `origin`. Where it leaves [0, extent) the view holds padding, which reads as zero.
struct Window {
  Index origin = 0;
  Index extent = 0;

  bool operator==(const Window&) const = default;
};

/// Digits from the slowest to the fastest.
using Axis = std::vector<StridedDim>;

Index get_axis_size(const Axis& axis);

struct Strides {
  Index group = 0;
  Index row = 0;
  Index column = 0;
};

/// Evenly spaced elements that make up some columns of one row.
struct Run {
  Interval columns;
  Index offset = 0;
  Index stride = 0;
};

struct MatrixView {
  static constexpr int max_windows = 3;

  Axis group;
  Axis row;
  Axis column;
  Index offset = 0;
  std::vector<Window> windows{};

  static MatrixView make_row_major(Index groups, Index rows, Index columns);
  static MatrixView make_strided(Index groups, Index rows, Index columns, Strides strides, Index offset = 0);

  Index get_group_count() const { return get_axis_size(group); }
  Index get_row_count() const { return get_axis_size(row); }
  Index get_column_count() const { return get_axis_size(column); }

  MatrixView transpose() const { return {group, column, row, offset, windows}; }
  /// The same map with the fewest digits and windows.
  MatrixView simplify() const;
  /// Set if the simplified view is three plain strides, without padding. An axis of size 1 has stride 0.
  std::optional<Strides> find_strides() const;

  /// The element, or nothing for padding.
  std::optional<Index> find_element(Index in_group, Index in_row, Index in_column) const;
  /// Replaces `runs` by those that make up the given columns, in order. Padding is left out.
  void list_runs(Index in_group, Index in_row, Interval in_columns, std::vector<Run>& runs) const;

  bool operator==(const MatrixView&) const = default;
};

/// Copies part of a row to consecutive elements, with zeros for padding.
void gather_row(const Tensor& tensor, const MatrixView& view, Index group, Index row, Interval columns, std::byte* to);
/// The inverse of gather_row. Elements that map to padding are dropped.
void scatter_row(Tensor& tensor, const MatrixView& view, Index group, Index row, Interval columns,
                 const std::byte* from);
/// `count` elements of `bytes` bytes each, with strides in elements.
void copy_strided(std::byte* to, Index to_stride, const std::byte* from, Index from_stride, Index count, Index bytes);

}  // namespace tilebench
