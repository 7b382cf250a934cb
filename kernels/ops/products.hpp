// Layers that are matmuls over tensors of any rank. Tensors are named as those of FcLayer.
#pragma once

#include "kernels/ops/dense.hpp"
#include "kernels/ops/shapes.hpp"

namespace tilebench {

/// y = x w as numpy.matmul has it: leading dimensions broadcast, and a vector is a row of x or a column of w.
/// A leading dimension joins m if only x has it, n if only w has it, and the groups if both have it.
struct BatchMatmulLayer {
  Shape x;
  Shape w;
  bool transpose_x = false;  ///< Its last two dimensions are swapped in memory.
  bool transpose_w = false;
  bool bias = false;  ///< One value for each column of w, which must then be a single matrix.
  DType type = DType::fp32;
  Passes passes{};

  /// The shapes as stored, with a vector made a matrix and with leading ones up to the same rank.
  Shape get_x_stack() const;
  Shape get_w_stack() const;
  Shape get_y_stack() const;
};

/// FC as Caffe2 defines it: x is flattened to [m,k] at `axis` and w to [n,k] at `axis_w`. y keeps the leading
/// dimensions of x, and each gradient has the shape of its tensor.
struct FlatteningFcLayer {
  Shape x;
  Shape w;
  Index axis = 1;
  Index axis_w = 1;
  bool bias = false;
  DType type = DType::fp32;
  Passes passes{};
};

/// The matmuls of an LSTM: y = x w^T + bias for the whole sequence at once, then y_h[t] = h[t] r^T one step after
/// another. h[t], the state that enters step t, is an input. The gates of a step are y[t] + y_h[t], so dy is the
/// gradient of both; it gives dx, dh, dw, dr and dbias.
struct LstmLayer {
  Index sequence = 1;
  Index batch = 1;
  Index inputs = 1;
  Index hidden = 1;
  bool bias = false;
  DType type = DType::fp32;
  Passes passes{};
};

inline constexpr Index max_lstm_sequence = 4096;

Workload lower(const BatchMatmulLayer& layer);
Workload lower(const FlatteningFcLayer& layer);
Workload lower(const LstmLayer& layer);

}  // namespace tilebench
