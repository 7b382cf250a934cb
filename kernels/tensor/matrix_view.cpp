#include "kernels/tensor/matrix_view.hpp"

#include <cstring>

namespace tilebench {
namespace {

/// An element and its window coordinates.
struct Position {
  Index offset = 0;
  std::array<Index, MatrixView::max_windows> coordinates{};

  void advance(std::span<const StridedDim> digits, Index index) {
    for (auto place = std::ssize(digits) - 1; place >= 0; --place) {
      const StridedDim& digit = digits[place];
      const Index value = place == 0 ? index : index % digit.size;
      if (place != 0) index /= digit.size;
      offset += value * digit.stride;
      if (digit.window >= 0) coordinates[digit.window] += value * digit.step;
    }
  }
};

Position get_row_start(const MatrixView& view, Index group, Index row) {
  Position position{view.offset};
  for (std::size_t window = 0; window < view.windows.size(); ++window)
    position.coordinates.at(window) = view.windows[window].origin;
  position.advance(view.group, group);
  position.advance(view.row, row);
  return position;
}

Index floor_div(Index value, Index divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

/// The range of i < `count` for which start + i * step is in [0, extent).
Interval find_unpadded_steps(Index start, Index step, Index extent, Index count) {
  if (step == 0) return {0, start >= 0 && start < extent ? count : 0};
  if (step < 0) return find_unpadded_steps(extent - 1 - start, -step, extent, count);
  return intersect({0, count}, {-floor_div(start, step), floor_div(extent - 1 - start, step) + 1});
}

bool has_padding(const MatrixView& view, int window) {
  Index min = view.windows[window].origin;
  Index max = min;
  for (const Axis* axis : {&view.group, &view.row, &view.column}) {
    for (const StridedDim& digit : *axis) {
      if (digit.window == window) (digit.step < 0 ? min : max) += (digit.size - 1) * digit.step;
    }
  }
  return min < 0 || max >= view.windows[window].extent;
}

Axis merge_dimensions(const Axis& axis, const std::vector<int>& renumbered) {
  Axis result;
  for (StridedDim digit : axis) {
    if (digit.size == 1) continue;
    if (digit.window >= 0) digit.window = renumbered[digit.window];
    if (digit.window < 0) digit.step = 0;
    if (!result.empty() && result.back() == StridedDim{result.back().size, digit.size * digit.stride, digit.window,
                                                       digit.size * digit.step}) {
      digit.size *= result.back().size;
      result.pop_back();
    }
    result.push_back(digit);
  }
  return result;
}

template <std::size_t Bytes>
void copy_each(std::byte* to, Index to_stride, const std::byte* from, Index from_stride, Index count) {
  constexpr Index bytes = Bytes;
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_stride * bytes, from + i * from_stride * bytes, Bytes);
}

const std::vector<Run>& append_runs(const MatrixView& view, Index group, Index row, Interval columns) {
  thread_local std::vector<Run> runs;
  view.list_runs(group, row, columns, runs);
  return runs;
}

}  // namespace

Index get_axis_size(const Axis& axis) {
  Index size = 1;
  for (const StridedDim& digit : axis) size = multiply_checked(size, digit.size);
  return size;
}

MatrixView MatrixView::make_row_major(Index groups, Index rows, Index columns) {
  return make_strided(groups, rows, columns, {multiply_checked(rows, columns), columns, 1});
}

MatrixView MatrixView::make_strided(Index groups, Index rows, Index columns, Strides strides, Index offset) {
  return {{{groups, strides.group}}, {{rows, strides.row}}, {{columns, strides.column}}, offset};
}

MatrixView MatrixView::simplify() const {
  std::vector<Window> kept;
  std::vector<int> renumbered;
  for (int window = 0; window < std::ssize(windows); ++window) {
    renumbered.push_back(has_padding(*this, window) ? static_cast<int>(kept.size()) : -1);
    if (renumbered.back() >= 0) kept.push_back(windows[window]);
  }
  return {merge_dimensions(group, renumbered), merge_dimensions(row, renumbered), merge_dimensions(column, renumbered),
          offset, kept};
}

std::optional<Strides> MatrixView::find_strides() const {
  const MatrixView view = simplify();
  if (!view.windows.empty() || view.group.size() > 1 || view.row.size() > 1 || view.column.size() > 1)
    return std::nullopt;
  const auto stride = [](const Axis& axis) { return axis.empty() ? 0 : axis[0].stride; };
  return Strides{stride(view.group), stride(view.row), stride(view.column)};
}

std::optional<Index> MatrixView::find_element(Index in_group, Index in_row, Index in_column) const {
  Position position = get_row_start(*this, in_group, in_row);
  position.advance(column, in_column);
  for (std::size_t window = 0; window < windows.size(); ++window) {
    if (!Interval{0, windows[window].extent}.contains(position.coordinates[window])) return std::nullopt;
  }
  return position.offset;
}

void MatrixView::list_runs(Index in_group, Index in_row, Interval in_columns, std::vector<Run>& runs) const {
  runs.clear();
  const Position start = get_row_start(*this, in_group, in_row);
  const StridedDim fastest = column.empty() ? StridedDim{} : column.back();
  for (Index first = in_columns.begin; first < in_columns.end;) {
    const Index count = std::min(in_columns.end - first, fastest.size - first % fastest.size);
    Position position = start;
    position.advance(column, first);
    Interval inside{0, count};
    for (int window = 0; window < std::ssize(windows); ++window) {
      const Index step = window == fastest.window ? fastest.step : 0;
      inside =
          intersect(inside, find_unpadded_steps(position.coordinates[window], step, windows[window].extent, count));
    }
    if (!inside.empty()) {
      runs.push_back({{first + inside.begin, first + inside.end},
                      position.offset + inside.begin * fastest.stride,
                      fastest.stride});
    }
    first += count;
  }
}

void copy_strided(std::byte* to, Index to_stride, const std::byte* from, Index from_stride, Index count, Index bytes) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  switch (bytes) {
    case 1:
      return copy_each<1>(to, to_stride, from, from_stride, count);
    case 2:
      return copy_each<2>(to, to_stride, from, from_stride, count);
    case 4:
      return copy_each<4>(to, to_stride, from, from_stride, count);
    default:
      return copy_each<8>(to, to_stride, from, from_stride, count);
  }
}

void gather_row(const Tensor& tensor, const MatrixView& view, Index group, Index row, Interval columns, std::byte* to) {
  const Index bytes = get_element_bytes(tensor.get_type());
  if (!view.windows.empty()) std::memset(to, 0, columns.size() * bytes);
  for (const Run& run : append_runs(view, group, row, columns)) {
    copy_strided(to + (run.columns.begin - columns.begin) * bytes, 1, &tensor.get_bytes()[run.offset * bytes],
                 run.stride, run.columns.size(), bytes);
  }
}

void scatter_row(Tensor& tensor, const MatrixView& view, Index group, Index row, Interval columns,
                 const std::byte* from) {
  const Index bytes = get_element_bytes(tensor.get_type());
  for (const Run& run : append_runs(view, group, row, columns)) {
    copy_strided(&tensor.get_bytes()[run.offset * bytes], run.stride,
                 from + (run.columns.begin - columns.begin) * bytes, 1, run.columns.size(), bytes);
  }
}

}  // namespace tilebench
