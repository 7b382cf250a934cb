#include "sim/scenario/op_keys.hpp"

#include "models/base/text.hpp"

namespace tilebench {
namespace {

using KeyTexts = std::map<std::string, std::string>;

bool is_depthwise(const ConvLayer& op) { return !op.transposed && op.in_channels > 1 && op.groups == op.in_channels; }

KeyTexts format_conv_keys(const ConvLayer& op) {
  const auto format_axes = [&](const auto& projection) {
    return format_list(std::views::transform(op.axes, projection), "x");
  };
  KeyTexts keys{{"x-shape", format_shape(op.get_x_sizes())},
                {"filters", std::to_string(op.out_channels)},
                {"window", format_axes(&SlidingAxis::window)},
                {"stride", format_axes(&SlidingAxis::stride)},
                {"dilation", format_axes(&SlidingAxis::dilation)},
                {"padding", format_axes(&SlidingAxis::pad_begin) + "x" + format_axes(&SlidingAxis::pad_end)}};
  if (!is_depthwise(op)) keys["groups"] = std::to_string(op.groups);
  if (op.transposed)
    keys["output-padding"] = format_axes([](const SlidingAxis& axis) { return axis.pad_end - axis.get_overhang(); });
  if (op.bias) keys["bias"] = "true";
  return keys;
}

template <class Product>
KeyTexts format_operand_keys(const Product& op) {
  KeyTexts keys{{"x-shape", format_shape(op.x)}, {"w-shape", format_shape(op.w)}};
  if (op.bias) keys["bias"] = "true";
  return keys;
}

}  // namespace

std::string get_op_name(const Op& op) {
  if (const auto* conv = std::get_if<ConvLayer>(&op))
    return conv->transposed ? "conv-transpose" : is_depthwise(*conv) ? "depthwise-conv" : "conv";
  return std::holds_alternative<BatchMatmulLayer>(op) ? "batch-matmul" : "fc";
}

KeyTexts format_node_keys(const Node& node) {
  KeyTexts keys;
  if (const auto* conv = std::get_if<ConvLayer>(&node.op)) {
    keys = format_conv_keys(*conv);
  } else if (const auto* matmul = std::get_if<BatchMatmulLayer>(&node.op)) {
    keys = format_operand_keys(*matmul);
    if (matmul->transpose_x) keys["transpose-x"] = "true";
    if (matmul->transpose_w) keys["transpose-w"] = "true";
  } else {
    const auto& fc = std::get<FlatteningFcLayer>(node.op);
    keys = format_operand_keys(fc);
    if (fc.axis != 1) keys["axis"] = std::to_string(fc.axis);
  }
  keys.insert({{"name", node.name}, {"op", get_op_name(node.op)}, {"dtype", get_name(node.workload->type)}});
  if (!node.activations.empty()) keys["activations"] = join(node.activations, ",");
  return keys;
}

}  // namespace tilebench
