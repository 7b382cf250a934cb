#include "kernels/ops/normalization.hpp"

#include <algorithm>
#include <format>

namespace tilebench {
namespace {

void require_channel_axis(const TensorType& x) {
  if (x.shape.size() < 2) throw InputError(std::format("needs a batch and channels, not {}", format_shape(x.shape)));
}

}  // namespace

TensorTypes infer_types(const BatchNormOp& op, const TensorTypes& inputs) {
  const TensorType& x = inputs.at(0);
  require_channel_axis(x);
  if (op.phase == BatchNormOp::BatchNormPhase::inference) return {x};
  const TensorType per_channel{x.type, {x.shape[1]}};
  return {x, per_channel, per_channel};
}

TensorTypes infer_types(const StandardizeOp& op, const TensorTypes& inputs) {
  const TensorType& x = inputs.at(0);
  TensorType statistic{DType::fp32, x.shape};
  std::fill(statistic.shape.begin() + resolve_axis(op.axis, x.shape.size()), statistic.shape.end(), 1);
  return {x, statistic, statistic};
}

TensorTypes infer_types(const LrnOp& op, const TensorTypes& inputs) {
  if (op.size < 1 || op.size % 2 == 0) throw InputError(std::format("the size of an LRN must be odd, not {}", op.size));
  require_channel_axis(inputs.at(0));
  return {inputs[0]};
}

TensorTypes infer_types(const SoftmaxOp& op, const TensorTypes& inputs) {
  resolve_axis(op.axis, inputs.at(0).shape.size());
  return {inputs[0]};
}

}  // namespace tilebench
