#include "kernels/ops/pooling.hpp"

#include <format>

namespace tilebench {

void PoolOp::count_positions(bool round_up) {
  if (axes.empty() || axes.size() > 3)
    throw InputError(std::format("pooling has 1 to 3 spatial dimensions, not {}", axes.size()));
  for (SlidingAxis& axis : axes) {
    if (std::max(axis.pad_begin, axis.pad_end) >= axis.get_span())
      throw InputError(std::format("the padding must be less than the window's span of {}", axis.get_span()));
    axis.count_positions(round_up);
    if ((axis.positions - 1) * axis.stride >= axis.image + axis.pad_begin) --axis.positions;
  }
}

TensorTypes infer_types(const PoolOp& op, const TensorTypes& inputs) {
  TensorType output = inputs.at(0);
  for (std::size_t axis = 0; axis < op.axes.size(); ++axis) output.shape.at(axis + 2) = op.axes[axis].positions;
  return {output};
}

}  // namespace tilebench
