#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/cpu/op_kernels.hpp"

#include "kernels/cpu/onednn.hpp"

namespace tilebench::cpu {
namespace {

using onednn::make_description;
using onednn::make_memory_descriptor;
using onednn::Primitive;

constexpr unsigned scale_and_shift = dnnl_use_scale | dnnl_use_shift;

/// [before, along, 1, after], which oneDNN takes as an image.
Shape flatten_around_axis(const Shape& shape, std::size_t axis) {
  return {count_elements({shape.begin(), shape.begin() + axis}), shape[axis], 1,
          count_elements({shape.begin() + axis + 1, shape.end()})};
}

Primitive forward_normalization(const Shape& image, dnnl_prop_kind_t purpose, double epsilon, unsigned flags) {
  const auto data = make_memory_descriptor(image);
  const auto op =
      make_description(dnnl_batch_normalization_forward_desc_init, purpose, &data, static_cast<float>(epsilon), flags);
  return Primitive(&op);
}

Tensors compute_batch_norm_gradient(double epsilon, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Shape image = flatten_around_axis(inputs[0]->get_shape(), 1);
  const TensorType statistic{DType::fp32, {image[1]}};
  const Primitive forward = forward_normalization(image, dnnl_forward_training, epsilon, 0);
  const Tensors statistics =
      forward.run({{DNNL_ARG_SRC, inputs[0]}},
                  {{DNNL_ARG_MEAN, statistic}, {DNNL_ARG_VARIANCE, statistic}, {DNNL_ARG_DST, outputs[0]}});
  const auto data = make_memory_descriptor(image);
  const auto description = make_description(dnnl_batch_normalization_backward_desc_init, dnnl_backward, &data, &data,
                                            static_cast<float>(epsilon), scale_and_shift);
  return Primitive(&description, &forward)
      .run({{DNNL_ARG_SRC, inputs[0]},
            {DNNL_ARG_SCALE, inputs[1]},
            {DNNL_ARG_SHIFT, inputs[1]},  // Required by oneDNN, but not read.
            {DNNL_ARG_DIFF_DST, inputs[2]},
            {DNNL_ARG_MEAN, &statistics[0]},
            {DNNL_ARG_VARIANCE, &statistics[1]}},
           {{DNNL_ARG_DIFF_SRC, outputs[0]}, {DNNL_ARG_DIFF_SCALE, outputs[1]}, {DNNL_ARG_DIFF_SHIFT, outputs[2]}});
}

}  // namespace

Tensors compute(const BatchNormOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  if (op.phase == BatchNormOp::BatchNormPhase::gradient)
    return compute_batch_norm_gradient(op.epsilon, inputs, outputs);
  const Shape image = flatten_around_axis(inputs[0]->get_shape(), 1);
  std::map<int, const Tensor*> arguments{
      {DNNL_ARG_SRC, inputs[0]}, {DNNL_ARG_SCALE, inputs[1]}, {DNNL_ARG_SHIFT, inputs[2]}};
  if (op.phase == BatchNormOp::BatchNormPhase::training) {
    return forward_normalization(image, dnnl_forward_training, op.epsilon, scale_and_shift)
        .run(arguments, {{DNNL_ARG_DST, outputs[0]}, {DNNL_ARG_MEAN, outputs[1]}, {DNNL_ARG_VARIANCE, outputs[2]}});
  }
  arguments.insert({{DNNL_ARG_MEAN, inputs[3]}, {DNNL_ARG_VARIANCE, inputs[4]}});
  return forward_normalization(image, dnnl_forward_inference, op.epsilon, scale_and_shift | dnnl_use_global_stats)
      .run(arguments, {{DNNL_ARG_DST, outputs[0]}});
}

Tensors compute(const StandardizeOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Shape rows = flatten_shape(inputs[0]->get_shape(), op.axis);
  const auto data = make_memory_descriptor(rows);
  const auto statistics = make_memory_descriptor({rows[0]});
  const auto description = make_description(dnnl_layer_normalization_forward_desc_init, dnnl_forward_training, &data,
                                            &statistics, static_cast<float>(op.epsilon), 0U);
  return Primitive(&description)
      .run({{DNNL_ARG_SRC, inputs[0]}},
           {{DNNL_ARG_DST, outputs[0]}, {DNNL_ARG_MEAN, outputs[1]}, {DNNL_ARG_VARIANCE, outputs[2]}});
}

Tensor compute(const LrnOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const auto data = make_memory_descriptor(flatten_around_axis(inputs[0]->get_shape(), 1));
  const auto description =
      make_description(dnnl_lrn_forward_desc_init, dnnl_forward_inference, dnnl_lrn_across_channels, &data, op.size,
                       static_cast<float>(op.alpha), static_cast<float>(op.beta), static_cast<float>(op.offset));
  return Primitive(&description).run(*inputs[0], outputs[0]);
}

Tensor compute(const SoftmaxOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Shape& shape = inputs[0]->get_shape();
  const std::size_t axis = resolve_axis(op.axis, shape.size());
  const Index stride = op.includes_later_axes ? 1 : count_elements({shape.begin() + axis + 1, shape.end()});
  const Index length = op.includes_later_axes ? count_elements({shape.begin() + axis, shape.end()}) : shape[axis];
  // oneDNN's softmax does not propagate NaN.
  std::vector<double> values = inputs[0]->to_doubles();
  for (Index line = 0; line < std::ssize(values) / length; ++line) {
    const auto elements = std::span(values).subspan(line / stride * stride * length + line % stride) |
                          std::views::stride(stride) | std::views::take(length);
    const double largest = std::ranges::max(elements);
    double total = 0;
    for (double& value : elements) total += std::exp(value -= largest);
    for (double& value : elements) value = op.is_logarithmic ? value - std::log(total) : std::exp(value) / total;
  }
  return Tensor::from_values(outputs[0].type, shape, values);
}

}  // namespace tilebench::cpu
