// The ONNX ops that select elements by computed indices: GatherElements, the losses, and rotary embedding.

#include "sim/import/onnx/translation.hpp"

namespace tilebench {
namespace {

/// output[i][j]... = data[i][indices[i][j]...]..., for axis 1.
Ref gather_elements(Translation& t, const Ref& data, const Ref& indices, Index axis) {
  const std::size_t rank = data.shape.size();
  const std::size_t gathered_axis = resolve_axis(axis, rank);
  if (indices.shape.size() != rank)
    throw InputError(
        std::format("indices of {} do not match data of {}", format_shape(indices.shape), format_shape(data.shape)));
  const std::vector<Index> strides = compute_row_major_strides(data.shape);
  Ref offsets = t.add_scalar(0, DType::int64);
  for (std::size_t each = 0; each < rank; ++each) {
    // A Gather from the axis's offsets resolves negative indices, and rejects those out of range.
    const Ref axis_offsets =
        t.add_constant(make_progression({DType::int64, {data.shape[each]}}, 0, static_cast<double>(strides[each])));
    const Ref selected =
        each == gathered_axis
            ? t.add_host_node(GatherOp{0}, {axis_offsets, indices})
            : t.align_to_axis(t.add_host_node(SliceOp{{{0, 0, indices.shape[each]}}}, {axis_offsets}), each, rank);
    offsets = t.apply("add", {offsets, selected});
  }
  return t.add_host_node(GatherOp{0}, {t.reshape(data, {count_elements(data.shape)}), offsets});
}

/// `log_probabilities` is [batch, classes, ...]. The node's inputs 1 and 2 are the labels and the class weights.
Ref add_likelihood_loss(Translation& t, const Ref& log_probabilities) {
  Ref labels = t.get_input(1);
  if (labels.shape.empty()) throw InputError("its labels are a scalar; expected a batch dimension");
  Ref weights = t.add_filled({log_probabilities.type, labels.shape}, 1);
  if (t.node.attributes.contains("ignore_index")) {
    const Ref is_ignored = t.apply("equal", {labels, t.add_scalar(t.node.get_double("ignore_index", 0))});
    labels = t.apply("where", {is_ignored, t.add_scalar(0, labels.type), labels});
    weights = t.apply("sub", {weights, is_ignored});
  }
  if (t.has(2)) weights = t.apply("mul", {weights, t.add_host_node(GatherOp{0}, {t.get_input(2), labels})});
  Shape shape = labels.shape;
  shape.insert(shape.begin() + 1, 1);
  const Ref selected = t.reshape(gather_elements(t, log_probabilities, t.reshape(labels, shape), 1), labels.shape);
  const Ref losses = t.apply("where", {weights, t.apply("mul", {t.apply("neg", {selected}), weights}), weights});

  const std::string reduction = t.node.get_string("reduction", "mean");
  const auto add_sum = [&](const Ref& x) {
    return t.add_host_node(ReduceOp{find_reduction_function("reduce-sum")}, {x});
  };
  return reduction == "none"  ? losses
         : reduction == "sum" ? add_sum(losses)
                              : t.apply("div", {add_sum(losses), add_sum(weights)});
}

Refs translate_cross_entropy(Translation& t) {
  const Ref log_probabilities = t.add_host_node(SoftmaxOp{1, true}, {t.get_input(0)});
  return {add_likelihood_loss(t, log_probabilities), log_probabilities};
}

Refs translate_rotary_embedding(Translation& t) {
  const Ref input = t.get_input(0);
  const bool has_head_axis = input.shape.size() == 4;
  if (!has_head_axis && input.shape.size() != 3)
    throw InputError(std::format("its input has the shape {}; expected 3 or 4 dimensions", format_shape(input.shape)));
  const Ref x = has_head_axis
                    ? input
                    : t.reshape(input, {input.shape[0], input.shape[1], t.node.get_integer("num_heads", 1), -1});
  const Index rotated_count = t.node.get_integer("rotary_embedding_dim", 0);
  const Index half = (rotated_count > 0 ? std::min(rotated_count, x.shape[3]) : x.shape[3]) / 2;
  const auto slice_features = [&](const Ref& value, Index begin, Index end, Index step) {
    return t.add_host_node(SliceOp{{{-1, begin, end, step}}}, {value});
  };
  const auto select_angles = [&](std::size_t cache) {
    Ref table = t.get_input(cache);
    if (t.has(3)) table = t.add_host_node(GatherOp{0}, {table, t.get_input(3)});
    table = slice_features(table, 0, half, 1);
    return t.reshape(table, has_head_axis ? Shape{table.shape[0], 1, -1, half} : Shape{table.shape[0], -1, 1, half});
  };
  const bool is_interleaved = t.node.get_integer("interleaved", 0) != 0;
  const Ref real = is_interleaved ? slice_features(x, 0, 2 * half, 2) : slice_features(x, 0, half, 1);
  const Ref imaginary = is_interleaved ? slice_features(x, 1, 2 * half, 2) : slice_features(x, half, 2 * half, 1);
  const Ref cosine = select_angles(1);
  const Ref sine = select_angles(2);
  Refs parts{t.apply("sub", {t.apply("mul", {real, cosine}), t.apply("mul", {imaginary, sine})}),
             t.apply("add", {t.apply("mul", {real, sine}), t.apply("mul", {imaginary, cosine})})};
  for (Ref& part : parts) part = t.reshape(part, is_interleaved ? Shape{-1, 1} : Shape{-1, half});
  const Ref rotated = t.reshape(t.add_host_node(ConcatOp{1}, parts), {x.shape[0], x.shape[1], x.shape[2], 2 * half});
  return {t.reshape(t.add_host_node(ConcatOp{3}, {rotated, slice_features(x, 2 * half, x.shape[3], 1)}), input.shape)};
}

}  // namespace

Translators list_gather_translators() {
  return {
      {"GatherElements",
       [](Translation& t) {
         return Refs{gather_elements(t, t.get_input(0), t.get_input(1), t.node.get_integer("axis", 0))};
       }},
      {"NegativeLogLikelihoodLoss", [](Translation& t) { return Refs{add_likelihood_loss(t, t.get_input(0))}; }},
      {"SoftmaxCrossEntropyLoss", translate_cross_entropy},
      {"RotaryEmbedding", translate_rotary_embedding},
  };
}

}  // namespace tilebench
