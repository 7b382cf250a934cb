#pragma once

#include "kernels/ops/shapes.hpp"

namespace tilebench {

/// x has the shape [batch, channels, ...].
struct BatchNormOp {
  enum class BatchNormPhase : std::uint8_t {
    inference,  ///< (x, scale, bias, mean, variance) to y.
    training,   ///< (x, scale, bias) to (y, mean, variance), with the statistics of the batch.
    gradient,   ///< (x, scale, dy) to (dx, dscale, dbias), through the statistics of the batch.
  };

  BatchNormPhase phase = BatchNormPhase::inference;
  double epsilon = 0;
};

/// x to (y, mean, variance), where y has mean 0 and variance 1 over the dimensions from `axis` on.
struct StandardizeOp {
  Index axis = 0;
  double epsilon = 0;
};

/// Local response normalization: y = x / (offset + alpha / size * sum of x^2 over `size` channels) ^ beta.
struct LrnOp {
  Index size = 1;
  double alpha = 0;
  double beta = 0;
  double offset = 1;
};

struct SoftmaxOp {
  Index axis = -1;
  bool is_logarithmic = false;
  bool includes_later_axes = false;
};

TensorTypes infer_types(const BatchNormOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const StandardizeOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const LrnOp& op, const TensorTypes& inputs);
TensorTypes infer_types(const SoftmaxOp& op, const TensorTypes& inputs);

}  // namespace tilebench
