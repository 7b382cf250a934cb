// Converts a network's values to and from the element type of a layer.
#pragma once

#include "kernels/cpu/evaluate.hpp"
#include "sim/scenario/layer.hpp"

namespace tilebench {

class LayerValues {
 public:
  /// From x, w and perhaps bias. For an int8 layer, a float tensor is quantized by the option "scale", or else,
  /// unless it holds int8 values already, so that its largest magnitude becomes 127.
  LayerValues(const Layer& layer, const cpu::TensorPointers& operands);

  const NamedTensors& get_inputs() const { return inputs_; }
  /// True if any tensor was quantized with an automatically selected scale.
  bool has_automatic_scale() const { return chose_scale_; }
  /// The number of values that quantization clipped.
  Index get_clipped_count() const { return clipped_count_; }
  /// Converts the layer's output y to the network's type.
  Tensor convert_output(Tensor y, DType type) const;

 private:
  NamedTensors inputs_;
  double output_scale_ = 1;
  bool chose_scale_ = false;
  Index clipped_count_ = 0;
};

}  // namespace tilebench
