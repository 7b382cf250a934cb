#include <cmath>

#include "kernels/cpu/onednn.hpp"
#include "kernels/cpu/op_kernels.hpp"

namespace tilebench::cpu {
namespace {

/// For each ElementwiseFunction that has no formula.
const std::map<std::string_view, dnnl_alg_kind_t> onednn_algorithms{
    {"leaky-relu", dnnl_eltwise_relu},      {"elu", dnnl_eltwise_elu},          {"gelu", dnnl_eltwise_gelu_erf},
    {"fast-gelu", dnnl_eltwise_gelu_tanh},  {"sigmoid", dnnl_eltwise_logistic}, {"tanh", dnnl_eltwise_tanh},
    {"swish", dnnl_eltwise_swish},          {"mish", dnnl_eltwise_mish},        {"softplus", dnnl_eltwise_soft_relu},
    {"hard-swish", dnnl_eltwise_hardswish},
};

/// Rounds towards zero if `output` has an integer type.
Tensor make_truncated_tensor(const TensorType& output, std::vector<double> values) {
  if (!get_type_info(output.type).is_float) {
    for (double& value : values) value = std::trunc(value);
  }
  return Tensor::from_values(output.type, output.shape, values);
}

Tensor compute_activation(const ElementwiseOp& op, const Tensor& x) {
  const auto data = onednn::make_memory_descriptor({x.size()});
  const auto description =
      onednn::make_description(dnnl_eltwise_forward_desc_init, dnnl_forward_inference, onednn_algorithms.at(op.name),
                               &data, static_cast<float>(op.alpha.value_or(0)), 0.0F);
  return onednn::Primitive(&description).run(x, x.get_tensor_type());
}

}  // namespace

Tensor compute(const ElementwiseOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const auto formula = find_elementwise_function(op.name)->formula;
  if (formula == nullptr) return compute_activation(op, *inputs[0]);
  const TensorType& output = outputs[0];
  std::array<std::vector<double>, 3> operands{{{}, {op.alpha.value_or(0)}, {op.beta.value_or(0)}}};
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& input = *inputs[index];
    const bool is_broadcast = input.size() != count_elements(output.shape) && (index == 0 || input.size() != 1);
    operands.at(index) = is_broadcast ? evaluate_op(ExpandOp{output.shape}, {&input}).to_doubles() : input.to_doubles();
  }
  auto& [first, second, third] = operands;
  for (std::size_t index = 0; index < first.size(); ++index)
    first[index] = formula(first[index], second[second.size() > 1 ? index : 0], third[third.size() > 1 ? index : 0]);
  return make_truncated_tensor(output, std::move(first));
}

Tensor compute(const CastOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  return op.rounds ? inputs[0]->convert(op.type) : make_truncated_tensor(outputs[0], inputs[0]->to_doubles());
}

Tensor compute(const ReduceOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Shape& shape = inputs[0]->get_shape();
  const auto strides = broadcast_strides(compute_reduced_shape(shape, op.axes, true), shape);
  const std::vector<double> values = inputs[0]->to_doubles();
  const std::vector<Index> targets =
      compute_offsets(shape, [&](std::size_t axis, Index index) { return index * strides[axis]; });
  std::vector<double> totals(count_elements(outputs[0].shape), op.function->identity);
  for (std::size_t index = 0; index < values.size(); ++index)
    totals[targets[index]] = op.function->accumulate(totals[targets[index]], values[index]);
  const double count = static_cast<double>(values.size()) / static_cast<double>(totals.size());
  for (double& total : totals) total = op.function->finalize(total, count);
  return make_truncated_tensor(outputs[0], std::move(totals));
}

Tensor compute(const ArgReduceOp& op, const TensorPointers& inputs, const TensorTypes& outputs) {
  const Shape& shape = inputs[0]->get_shape();
  const std::size_t axis = resolve_axis(op.axis, shape.size());
  const Index length = shape[axis];
  const Index stride = compute_row_major_strides(shape)[axis];
  const std::vector<double> values = inputs[0]->to_doubles();
  Tensor indices(DType::int64, outputs[0].shape);
  for (Index line = 0; line < indices.size(); ++line) {
    const auto get_key = [&](Index index) {
      return (op.selects_largest ? 1 : -1) * values[(line / stride * length + index) * stride + line % stride];
    };
    Index best = 0;
    for (Index index = 1; index < length; ++index) {
      if (get_key(index) > get_key(best) || (op.selects_last && get_key(index) == get_key(best))) best = index;
    }
    indices.set(line, static_cast<double>(best));
  }
  return indices;
}

}  // namespace tilebench::cpu
