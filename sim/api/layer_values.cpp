#include "sim/api/layer_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/import/tensor_conversion.hpp"

namespace tilebench {
namespace {

double find_largest_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.to_doubles()) largest = std::max(largest, std::abs(value));
  return largest;
}

double compute_int8_scale(const Tensor& tensor) {
  if (tensor.convert(DType::int8).to_doubles() == tensor.to_doubles()) return 1;
  return find_largest_magnitude(tensor) / get_type_info(DType::int8).largest;
}

Tensor scale_tensor(const Tensor& tensor, double factor, DType type, const Shape& shape) {
  std::vector<double> values = tensor.to_doubles();
  for (double& value : values) value *= factor;
  return Tensor::from_values(type, shape, values);
}

}  // namespace

LayerValues::LayerValues(const Layer& layer, const cpu::TensorPointers& operands) {
  constexpr std::array names{"x", "w", "bias"};
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const Tensor& given = *operands[index];
    const TensorInfo& expected = layer.workload.tensors[layer.workload.find(names.at(index)).value()];
    clipped_count_ += count_clipped_values(given, expected.type, layer.options.scale);
    const bool is_scaled_bias = expected.type == DType::int32 && layer.options.scale;
    if (get_type_info(expected.type).is_float || !get_type_info(given.get_type()).is_float || is_scaled_bias) {
      inputs_[expected.name] = convert_input(given, expected, layer.options.scale, layer.name);
      continue;
    }
    // The bias is added to sums of products, so it has their scale.
    double scale = output_scale_;
    if (expected.type == DType::int8) {
      scale = layer.options.scale ? *layer.options.scale : compute_int8_scale(given);
      // The scale of w must be large enough for the bias to take at most half of the int32 range.
      if (index == 1 && operands.size() > 2 && !layer.options.scale)
        scale = std::max(scale, find_largest_magnitude(*operands[2]) / 0x1p30 / output_scale_);
      chose_scale_ = chose_scale_ || (scale != 1 && !layer.options.scale);
      output_scale_ *= scale;
    }
    inputs_[expected.name] = scale_tensor(given, 1 / scale, expected.type, expected.shape);
  }
}

Tensor LayerValues::convert_output(Tensor y, DType type) const {
  if (output_scale_ == 1 && y.get_type() == type) return y;
  return scale_tensor(y, output_scale_, type, y.get_shape());
}

}  // namespace tilebench
