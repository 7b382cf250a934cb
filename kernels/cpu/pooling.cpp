

#include <algorithm>
#include <cmath>

#include "kernels/cpu/onednn.hpp"
#include "kernels/cpu/op_kernels.hpp"
#include "kernels/tensor/strided_view.hpp"

namespace tilebench::cpu {
namespace {

using onednn::make_description;
using onednn::Primitive;

class PoolingPrimitives {
 public:
  PoolingPrimitives(const PoolOp& pooling, const Shape& x_shape, const Shape& y_shape)
      : algorithm_(pooling.kind == PoolOp::Kind::max       ? dnnl_pooling_max
                   : pooling.kind == PoolOp::Kind::average ? dnnl_pooling_avg_exclude_padding
                                                           : dnnl_pooling_avg_include_padding),
        x_(onednn::make_memory_descriptor(x_shape)),
        y_(onednn::make_memory_descriptor(y_shape)),
        sliding_(pooling.axes) {}

  Primitive make_forward_primitive(dnnl_prop_kind_t purpose) const {
    const auto op = make_description(dnnl_pooling_v2_forward_desc_init, purpose, algorithm_, &x_, &y_, sliding_.strides,
                                     sliding_.window, sliding_.gaps, sliding_.before, sliding_.after);
    return Primitive(&op);
  }

  Primitive make_backward_primitive(const Primitive& forward) const {
    const auto op = make_description(dnnl_pooling_v2_backward_desc_init, algorithm_, &x_, &y_, sliding_.strides,
                                     sliding_.window, sliding_.gaps, sliding_.before, sliding_.after);
    return Primitive(&op, &forward);
  }

 private:
  dnnl_alg_kind_t algorithm_;
  dnnl_memory_desc_t x_;
  dnnl_memory_desc_t y_;
  onednn::Sliding sliding_;
};

/// oneDNN divides by the whole window. This turns that into a division by its part within the padding.
Tensor correct_overhang(const PoolOp& pooling, Tensor y) {
  if (pooling.kind != PoolOp::Kind::average_with_padding) return y;
  for (std::size_t index = 0; index < pooling.axes.size(); ++index) {
    const SlidingAxis& axis = pooling.axes[index];
    if (axis.get_overhang() <= axis.pad_end) continue;
    Shape shape(pooling.axes.size() - index, 1);
    shape[0] = axis.positions;
    std::vector<double> factors(axis.positions, 1);
    const Index inside = axis.window - ceil_div(axis.get_overhang() - axis.pad_end, axis.dilation);
    factors.back() = static_cast<double>(axis.window) / static_cast<double>(inside);
    y = apply_elementwise("mul", y, Tensor::from_values(DType::fp64, shape, factors));
  }
  return y;
}

/// The coordinates in x of the first element of a window that equals `maximum`.
Coordinates find_maximum(const PoolOp& pooling, const Tensor& x, const Coordinates& output, double maximum) {
  Shape window;
  for (const SlidingAxis& axis : pooling.axes) window.push_back(axis.window);
  for (Index tap = 0; tap < count_elements(window); ++tap) {
    const Coordinates taps = unflatten_index(window, tap);
    Coordinates position = output;
    bool inside = true;
    for (std::size_t index = 0; index < window.size(); ++index) {
      const SlidingAxis& axis = pooling.axes[index];
      position[index + 2] = output[index + 2] * axis.stride + taps[index] * axis.dilation - axis.pad_begin;
      inside = inside && Interval{0, axis.image}.contains(position[index + 2]);
    }
    if (!inside) continue;
    if (const double value = x.at(flatten_index(x.get_shape(), position)); value == maximum || std::isnan(value))
      return position;
  }
  return Coordinates(output.size());
}

}  // namespace

Tensor compute(const PoolOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Primitive forward =
      PoolingPrimitives(op, inputs[0]->get_shape(), outputs[0].shape).make_forward_primitive(dnnl_forward_inference);
  Tensor y = correct_overhang(op, forward.run(*inputs[0], outputs[0]));
  const std::vector<float> values = op.kind == PoolOp::Kind::max ? inputs[0]->to_floats() : std::vector<float>{};
  if (std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) return y;

  // oneDNN's maximum ignores NaN and -infinity, so a second pooling finds the highest class in each window.
  constexpr double negative_infinity_class = 0;
  constexpr double nan_class = 2;
  Tensor classes(DType::fp32, inputs[0]->get_shape());
  for (const auto [index, value] : std::views::enumerate(values))
    classes.set(index, std::isnan(value) ? nan_class : value == -INFINITY ? negative_infinity_class : 1);
  const Tensor pooled = forward.run(classes, {DType::fp32, y.get_shape()});
  for (Index index = 0; index < y.size(); ++index) {
    if (pooled.at(index) == nan_class) y.set(index, NAN);
    if (pooled.at(index) == negative_infinity_class) y.set(index, -INFINITY);
  }
  return y;
}

Tensors compute(const PoolGradientOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const PoolingPrimitives primitives(op.forward, inputs[0]->get_shape(), inputs[1]->get_shape());
  const Primitive forward = primitives.make_forward_primitive(dnnl_forward_training);
  const Tensors forward_outputs =
      forward.run({{DNNL_ARG_SRC, inputs[0]}},
                  {{DNNL_ARG_DST, inputs[1]->get_tensor_type()}, {DNNL_ARG_WORKSPACE, forward.get_workspace_type()}});
  const Tensor dy = correct_overhang(op.forward, *inputs[1]);
  return primitives.make_backward_primitive(forward).run(
      {{DNNL_ARG_DIFF_DST, &dy}, {DNNL_ARG_WORKSPACE, &forward_outputs[1]}}, {{DNNL_ARG_DIFF_SRC, outputs[0]}});
}

Tensor compute(const MaxPoolIndexOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Tensor& y = *inputs[1];
  Shape shape = inputs[0]->get_shape();
  if (op.is_column_major) std::reverse(shape.begin() + 2, shape.end());
  Tensor indices(DType::int64, outputs[0].shape);
  for (Index index = 0; index < y.size(); ++index) {
    Coordinates source = find_maximum(op.forward, *inputs[0], unflatten_index(y.get_shape(), index), y.at(index));
    if (op.is_column_major) std::reverse(source.begin() + 2, source.end());
    indices.set(index, static_cast<double>(flatten_index(shape, source)));
  }
  return indices;
}

}  // namespace tilebench::cpu
