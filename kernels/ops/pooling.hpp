#pragma once

#include "kernels/ops/shapes.hpp"

namespace tilebench {

/// x to y, where x has the shape [batch, channels, pixels...] with one to three dimensions of pixels.
struct PoolOp {
  enum class Kind : std::uint8_t {
    max,
    average,               ///< The mean of the pixels in the window.
    average_with_padding,  ///< Padding counts as zeros; the part of a window beyond the padding does not.
  };

  Kind kind = Kind::max;
  std::vector<SlidingAxis> axes;

  /// Sets the positions of each axis. Rounding up never adds a window that starts after the image.
  void count_positions(bool round_up);
};

/// (x, dy) to dx.
struct PoolGradientOp {
  PoolOp forward;
};

/// (x, y) to the int64 index in x of each maximum.
struct MaxPoolIndexOp {
  PoolOp forward;
  bool is_column_major = false;  ///< Within each image.
};

TensorTypes infer_types(const PoolOp& op, const TensorTypes& inputs);
inline TensorTypes infer_types(const PoolGradientOp& /*op*/, const TensorTypes& inputs) { return {inputs.at(0)}; }
inline TensorTypes infer_types(const MaxPoolIndexOp& /*op*/, const TensorTypes& inputs) {
  return {{DType::int64, inputs.at(1).shape}};
}

}  // namespace tilebench
