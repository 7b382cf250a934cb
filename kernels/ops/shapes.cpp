#include "kernels/ops/shapes.hpp"

#include <algorithm>

namespace tilebench {

std::vector<Index> compute_row_major_strides(const Shape& shape) {
  std::vector<Index> strides(shape.size(), 1);
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis)
    strides[axis - 1] = multiply_checked(strides[axis], shape[axis]);
  return strides;
}

Shape pad_rank(Shape shape, std::size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

Shape broadcast_shape(const Shape& left, const Shape& right) {
  Shape shape = pad_rank(left, right.size());
  const Shape other = pad_rank(right, left.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) shape[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != shape[axis])
      throw InputError(std::format("the shapes {} and {} do not broadcast", format_shape(left), format_shape(right)));
  }
  return shape;
}

std::vector<Index> broadcast_strides(const Shape& shape, const Shape& target) {
  if (broadcast_shape(shape, target) != target)
    throw InputError(std::format("the shape {} does not broadcast to {}", format_shape(shape), format_shape(target)));
  const Shape padded = pad_rank(shape, target.size());
  std::vector<Index> strides = compute_row_major_strides(padded);
  for (std::size_t axis = 0; axis < padded.size(); ++axis) {
    if (padded[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

std::size_t resolve_axis(Index axis, std::size_t rank) {
  const auto count = static_cast<Index>(rank);
  if (axis < -count || axis >= count)
    throw InputError(std::format("there is no axis {} in a tensor of {} dimensions", axis, rank));
  return axis < 0 ? axis + count : axis;
}

Shape flatten_shape(const Shape& shape, Index axis) {
  const auto cut = axis == std::ssize(shape) ? shape.end() : shape.begin() + resolve_axis(axis, shape.size());
  return {count_elements({shape.begin(), cut}), count_elements({cut, shape.end()})};
}

void SlidingAxis::transpose(Index output_padding) {
  positions = image;
  image = (positions - 1) * stride + get_span() + output_padding - pad_begin - pad_end;
  if (image < 1) throw InputError("leaves no output");
}

void SlidingAxis::count_positions(bool round_up) {
  const Index padded = image + pad_begin + pad_end;
  if (padded < get_span())
    throw InputError(std::format("a window that spans {} is larger than the padded input of {}", get_span(), padded));
  positions = (round_up ? ceil_div(padded - get_span(), stride) : (padded - get_span()) / stride) + 1;
}

}  // namespace tilebench
