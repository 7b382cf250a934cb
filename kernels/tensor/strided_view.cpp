#include "kernels/tensor/strided_view.hpp"

#include <numeric>
#include <ranges>
#include <span>
#include <utility>

namespace tilebench {
namespace {

void check_coordinates(const Shape& shape, const Coordinates& coordinates) {
  if (!std::equal(shape.begin(), shape.end(), coordinates.begin(), coordinates.end(),
                  [](Index size, Index index) { return Interval{0, size}.contains(index); }))
    throw InputError(
        std::format("the index {} lies outside the shape {}", format_shape(coordinates), format_shape(shape)));
}

void check_dimensions(Interval dimensions, Index rank) {
  if (dimensions.begin < 0 || dimensions.size() < 0 || dimensions.end > rank)
    throw InputError(
        std::format("a view of rank {} has no dimensions [{},{})", rank, dimensions.begin, dimensions.end));
}

Index compute_axis_offset(const Axis& axis, Index index) {
  Index offset = 0;
  for (const auto& digit : std::views::reverse(axis)) {
    offset += index % digit.size * digit.stride;
    index /= digit.size;
  }
  return offset;
}

Axis join_axes(Axis slow, const Axis& fast) {
  for (const StridedDim& digit : fast) {
    if (!slow.empty() && slow.back().stride == digit.size * digit.stride)
      slow.back() = {slow.back().size * digit.size, digit.stride};
    else
      slow.push_back(digit);
  }
  return slow;
}

/// Removes the fastest-varying `factor` positions from `axis`, and returns them.
Axis split_factor(Axis& axis, Index factor) {
  const Index size = get_axis_size(axis);
  if (factor < 1 || size % factor != 0)
    throw InputError(std::format("the factor {} does not divide a dimension of {}", factor, size));
  Axis taken;
  for (Index left = factor; left > 1;) {
    StridedDim& last = axis.back();
    const Index part = std::gcd(left, last.size);
    if (part != left && part != last.size)
      throw InputError(std::format("the factor {} cuts across the strides of a dimension of {}", factor, size));
    taken.insert(taken.begin(), {part, last.stride});
    last = {last.size / part, last.stride * part};
    if (last.size == 1) axis.pop_back();
    left /= part;
  }
  return taken;
}

void append_run(Regions& regions, Interval run) {
  if (!regions.empty() && regions.back().end == run.begin)
    regions.back().end = run.end;
  else
    regions.push_back(run);
}

void append_box(std::span<const Axis> axes, std::span<const Interval> box, Index offset, Regions& regions) {
  if (axes.empty()) return append_run(regions, {offset, offset + 1});
  if (axes.size() == 1 && axes[0].size() == 1 && axes[0][0].stride == 1)
    return append_run(regions, {offset + box[0].begin, offset + box[0].end});
  for (Index index = box[0].begin; index < box[0].end; ++index)
    append_box(axes.subspan(1), box.subspan(1), offset + compute_axis_offset(axes[0], index), regions);
}

bool is_broadcast(const StridedDim& digit) { return digit.stride == 0 && digit.size > 0; }

}  // namespace

Index flatten_index(const Shape& shape, const Coordinates& coordinates) {
  return StridedView(shape).get_element(coordinates);
}

Coordinates unflatten_index(const Shape& shape, Index index) {
  if (!Interval{0, count_elements(shape)}.contains(index))
    throw InputError(std::format("the shape {} has no element {}", format_shape(shape), index));
  Coordinates coordinates(shape.size());
  for (Index dimension = std::ssize(shape) - 1; dimension >= 0; --dimension) {
    coordinates[dimension] = index % shape[dimension];
    index /= shape[dimension];
  }
  return coordinates;
}

StridedView::StridedView(const Shape& shape) : axes_(shape.size()) {
  Index stride = 1;
  for (Index dimension = rank() - 1; dimension >= 0; --dimension) {
    if (shape[dimension] < 0) throw InputError(std::format("the shape {} has a negative size", format_shape(shape)));
    axes_[dimension] = {{shape[dimension], stride}};
    stride = multiply_checked(stride, std::max<Index>(1, shape[dimension]));
  }
}

Shape StridedView::get_shape() const {
  Shape shape;
  for (const Axis& axis : axes_) shape.push_back(get_axis_size(axis));
  return shape;
}

Index StridedView::get_element(const Coordinates& coordinates) const {
  check_coordinates(get_shape(), coordinates);
  return std::inner_product(axes_.begin(), axes_.end(), coordinates.begin(), Index{0}, std::plus{},
                            compute_axis_offset);
}

Regions StridedView::compute_regions(const std::vector<Interval>& box) const {
  const Shape sizes = get_shape();
  if (!std::equal(sizes.begin(), sizes.end(), box.begin(), box.end(),
                  [](Index size, Interval side) { return 0 <= side.begin && side.size() >= 0 && side.end <= size; }))
    throw InputError(std::format("a box lies outside the shape {}", format_shape(sizes)));
  Regions regions;
  if (std::none_of(box.begin(), box.end(), [](Interval side) { return side.empty(); }))
    append_box(axes_, box, 0, regions);
  return regions;
}

Regions StridedView::compute_regions() const {
  std::vector<Interval> box;
  for (const Index size : get_shape()) box.push_back({0, size});
  return compute_regions(box);
}

StridedView StridedView::permute(const std::vector<Index>& order) const {
  std::vector<Index> dimensions(axes_.size());
  std::ranges::iota(dimensions, 0);
  if (!std::is_permutation(order.begin(), order.end(), dimensions.begin(), dimensions.end()))
    throw InputError(std::format("an order must name each of the {} dimensions once", rank()));
  StridedView view = *this;
  for (const Index dimension : dimensions) view.axes_[dimension] = axes_[order[dimension]];
  return view;
}

StridedView StridedView::broadcast(Index dimension, Index size) const {
  check_dimensions({dimension, dimension}, rank());
  if (size < 0) throw InputError(std::format("cannot repeat a view {} times", size));
  StridedView view = *this;
  view.axes_.insert(view.axes_.begin() + dimension, Axis{{size, 0}});
  return view;
}

StridedView StridedView::factor_dimensions(const std::vector<Index>& factors, Index first) const {
  const Index count = std::ssize(factors);
  check_dimensions({first, first + count}, rank());
  StridedView view = *this;
  for (Index index = 0; index < count; ++index) {
    Axis factor = split_factor(view.axes_[first + index], factors[index]);
    view.axes_.insert(view.axes_.begin() + first + count + index, std::move(factor));
  }
  return view;
}

StridedView StridedView::unfactor_dimensions(Index count, Index first) const {
  check_dimensions({first, first + 2 * count}, rank());
  StridedView view = *this;
  for (Index dimension = first; dimension < first + count; ++dimension)
    view.axes_[dimension] = join_axes(axes_[dimension], axes_[dimension + count]);
  view.axes_.erase(view.axes_.begin() + first + count, view.axes_.begin() + first + 2 * count);
  return view;
}

StridedView StridedView::remove_aliases() const {
  StridedView view = *this;
  for (Axis& axis : view.axes_) std::erase_if(axis, is_broadcast);
  return view;
}

StridedView StridedView::compact() const {
  StridedView view = *this;
  Index stride = 1;
  for (auto& axis : std::views::reverse(view.axes_))
    for (auto& digit : std::views::reverse(axis))
      if (!is_broadcast(digit)) digit.stride = std::exchange(stride, stride * std::max<Index>(1, digit.size));
  return view;
}

}  // namespace tilebench
