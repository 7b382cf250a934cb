// The ONNX ops that make constants or move elements.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/base/text.hpp"
#include "sim/import/onnx/translation.hpp"

namespace tilebench {
namespace {

constexpr double max_range = 1 << 24;

Ref add_integers(Translation& t, const Shape& shape, const std::vector<Index>& values) {
  return t.add_constant({DType::int64, shape}, {values.begin(), values.end()});
}

Refs translate_constant(Translation& t) {
  for (const auto& [key, value] : t.node.attributes) {
    if (value.tensor) return {t.add_constant(*value.tensor)};
    if (key == "value_float") return {t.add_scalar(t.node.get_double(key, 0), DType::fp32)};
    if (key == "value_floats") return {t.add_constant({DType::fp32, {std::ssize(value.reals)}}, value.reals)};
    if (key == "value_int") return {add_integers(t, {}, {t.node.get_integer(key, 0)})};
    if (key == "value_ints") return {add_integers(t, {std::ssize(value.integers)}, value.integers)};
  }
  throw Unsupported("its value is not a dense tensor of numbers");
}

Refs translate_constant_of_shape(Translation& t) {
  const auto& stored = t.node.get_attribute("value").tensor;
  const Ref value = stored ? t.reshape(t.add_constant(*stored), {}) : t.add_scalar(0, DType::fp32);
  return t.add_node(ExpandOp{t.read_integers("", 0)}, {value});
}

Refs translate_range(Translation& t) {
  const auto number = [&](std::size_t index) {
    const std::vector<double> values = t.read_doubles(index);
    if (values.size() != 1) throw InputError("its start, limit and delta must be single numbers");
    return values[0];
  };
  const double start = number(0);
  const double delta = number(2);
  const double count = std::ceil((number(1) - start) / delta);
  if (const bool is_bounded = count <= max_range; !is_bounded) throw Unsupported("it has too many elements");
  return {t.add_constant(
      make_progression({t.get_input(0).type, {static_cast<Index>(std::max(count, 0.0))}}, start, delta))};
}

/// The upper or lower triangle, as attention masks are made.
Refs translate_trilu(Translation& t) {
  const Ref x = t.get_input(0);
  if (x.shape.size() < 2) throw InputError("needs a matrix");
  const Ref rows = t.add_constant(make_progression({DType::int64, {x.shape[x.shape.size() - 2], 1}}, 0, 1));
  const Ref columns = t.add_constant(make_progression({DType::int64, {x.shape.back()}}, 0, 1));
  const Ref kept = t.apply(t.node.get_integer("upper", 1) != 0 ? "greater-or-equal" : "less-or-equal",
                           {t.apply("sub", {columns, rows}), t.has(1) ? t.get_input(1) : t.add_scalar(0)});
  return {t.apply("where", {kept, x, t.add_scalar(0, x.type)})};
}

Refs translate_shape(Translation& t) {
  const Shape shape = t.get_input(0).shape;
  const Ref all = add_integers(t, {std::ssize(shape)}, shape);
  return t.add_node(SliceOp{{{0, t.node.get_integer("start", 0), t.node.get_integer("end", max_rank)}}}, {all});
}

Refs translate_eye_like(Translation& t) {
  const Ref x = t.get_input(0);
  if (x.shape.size() != 2)
    throw InputError(std::format("its input has the shape {}; expected a matrix", format_shape(x.shape)));
  const auto diagonal = static_cast<double>(t.node.get_integer("k", 0));
  const Ref rows = t.add_constant(make_progression({DType::int64, {x.shape[0], 1}}, diagonal, 1));
  const Ref columns = t.add_constant(make_progression({DType::int64, {x.shape[1]}}, 0, 1));
  return {cast_value(t, t.apply("equal", {rows, columns}), t.node.get_integer("dtype", t.get_element_type(x)))};
}

Refs translate_one_hot(Translation& t) {
  const Ref indices = t.add_host_node(CastOp{DType::int64}, {t.get_input(0)});
  const std::vector<double> depth = t.read_doubles(1);
  if (const bool is_valid = depth.size() == 1 && depth[0] >= 1 && depth[0] <= max_range; !is_valid)
    throw InputError(std::format("its depth must be one number from 1 to {}", max_range));
  const std::size_t rank = indices.shape.size() + 1;
  const std::size_t axis = resolve_axis(t.node.get_integer("axis", -1), rank);
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, 1);
  const auto is_class = [&](double first) {
    const Ref classes = t.add_constant(make_progression({DType::int64, {static_cast<Index>(depth[0])}}, first, 1));
    return t.apply("equal", {t.reshape(indices, shape), t.align_to_axis(classes, axis, rank)});
  };
  const Ref is_hot = t.apply("or", {is_class(0), is_class(-std::floor(depth[0]))});
  return t.add_node(GatherOp{0}, {t.get_input(2), t.convert(is_hot, DType::int64)});
}

Refs reshape_input(Translation& t, const Shape& shape) { return t.add_node(ReshapeOp{shape}, {t.get_input(0)}); }

Refs translate_reshape(Translation& t) {
  const Shape x = t.get_input(0).shape;
  Shape shape = t.read_integers("shape", 1);
  for (std::size_t axis = 0; axis < std::min(shape.size(), x.size()) && t.node.get_integer("allowzero", 0) == 0;
       ++axis) {
    if (shape[axis] == 0) shape[axis] = x[axis];
  }
  return reshape_input(t, shape);
}

Refs translate_squeeze(Translation& t) {
  constexpr Index dropped = -1;
  Shape shape = t.get_input(0).shape;
  const std::vector<Index> axes = t.read_integers("axes", 1);
  for (const Index axis : axes) shape[resolve_axis(axis, shape.size())] = dropped;
  std::erase(shape, axes.empty() ? 1 : dropped);
  return reshape_input(t, shape);
}

Refs translate_unsqueeze(Translation& t) {
  Shape shape = t.get_input(0).shape;
  const std::vector<Index> axes = t.read_integers("axes", 1);
  std::set<std::size_t> positions;
  for (const Index axis : axes) positions.insert(resolve_axis(axis, shape.size() + axes.size()));
  if (positions.size() != axes.size()) throw InputError("it names an axis twice");
  for (const std::size_t position : positions) shape.insert(shape.begin() + position, 1);
  return reshape_input(t, shape);
}

Refs translate_concat(Translation& t) {
  const Refs parts = t.get_inputs();
  return t.add_node(ConcatOp{t.node.get_integer("axis", 1)}, parts);
}

Refs translate_split(Translation& t) {
  const Ref x = t.get_input(0);
  const Index axis = t.node.get_integer("axis", 0);
  const Index length = x.shape[resolve_axis(axis, x.shape.size())];
  std::vector<Index> sizes = t.read_integers("split", 1);
  const Index count = std::max<Index>(std::ssize(t.node.outputs), 1);
  if (sizes.empty()) sizes.assign(count, ceil_div(length, count));
  Refs parts;
  Index start = 0;
  for (const Index size : sizes) {
    if (size < 0 || size > length) throw InputError(std::format("cannot split {} off {}", size, length));
    parts.push_back(t.add_host_node(SliceOp{{{axis, start, start + size}}}, {x}));
    start = std::min(start + size, length);
  }
  return parts;
}

/// The axes that a node names, or else the first `count`.
std::vector<Index> resolve_axes(std::vector<Index> axes, std::size_t count) {
  if (axes.empty()) {
    axes.resize(count);
    std::ranges::iota(axes, 0);
  }
  if (axes.size() != count) throw InputError(std::format("it names {} axes for {} values", axes.size(), count));
  return axes;
}

Refs translate_slice(Translation& t) {
  const std::vector<Index> starts = t.read_integers("starts", 1);
  const std::vector<Index> ends = t.read_integers("ends", 2);
  const std::vector<Index> axes = resolve_axes(t.read_integers("axes", 3), starts.size());
  const std::vector<Index> steps = t.has(4) ? t.read_integers("", 4) : std::vector<Index>(starts.size(), 1);
  if (ends.size() != starts.size() || steps.size() != starts.size())
    throw InputError("its starts, ends and steps differ in length");
  std::vector<SliceRange> ranges(starts.size());
  for (std::size_t index = 0; index < starts.size(); ++index)
    ranges[index] = {axes[index], starts[index], ends[index], steps[index]};
  return t.add_node(SliceOp{ranges}, {t.get_input(0)});
}

Refs translate_pad(Translation& t) {
  const Ref x = t.get_input(0);
  const std::vector<std::string> modes{"constant", "reflect", "edge", "wrap"};
  const std::string mode_name = to_lowercase(t.node.get_string("mode", modes[0]));
  if (!std::ranges::contains(modes, mode_name)) throw InputError(format_unknown_name("mode", mode_name, modes));
  const auto mode = static_cast<PadMode>(std::ranges::find(modes, mode_name) - modes.begin());
  const std::vector<Index> amounts = t.read_integers(t.opset < 2 ? "paddings" : "pads", 1);
  const std::vector<Index> axes = resolve_axes(t.read_integers("", 3), amounts.size() / 2);
  std::vector<Index> pads(2 * x.shape.size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::size_t axis = resolve_axis(axes[index], x.shape.size());
    pads[axis] = amounts[index];
    pads[x.shape.size() + axis] = amounts[axes.size() + index];
  }
  const std::vector<double> value = t.has(2) ? t.read_doubles(2) : std::vector<double>{};
  return t.add_node(PadOp{pads, mode, value.empty() ? t.node.get_double("value", 0) : value[0]}, {x});
}

Refs permute_blocks(Translation& t, const Shape& blocks, const std::vector<Index>& order, const Shape& shape) {
  const Ref split = t.reshape(t.get_input(0), blocks);
  return {t.reshape(t.add_host_node(TransposeOp{order}, {split}), shape)};
}

Refs translate_block_move(Translation& t) {
  const Shape x = t.get_input(0).shape;
  const Index edge = t.node.get_integer("blocksize", 0);
  if (x.size() != 4 || edge < 1) throw InputError("needs an input of four dimensions and a block size");
  const Index area = multiply_checked(edge, edge);
  if (t.node.op == "SpaceToDepth") {
    return permute_blocks(t, {x[0], x[1], x[2] / edge, edge, x[3] / edge, edge}, {0, 3, 5, 1, 2, 4},
                          {x[0], multiply_checked(x[1], area), x[2] / edge, x[3] / edge});
  }
  const Shape y{x[0], x[1] / area, multiply_checked(x[2], edge), multiply_checked(x[3], edge)};
  if (t.node.get_string("mode", "DCR") == "CRD")
    return permute_blocks(t, {x[0], y[1], edge, edge, x[2], x[3]}, {0, 1, 4, 2, 5, 3}, y);
  return permute_blocks(t, {x[0], edge, edge, y[1], x[2], x[3]}, {0, 3, 4, 1, 5, 2}, y);
}

/// `names` are in the order of the enumerators.
template <class Enum>
Enum find_resize_mode(std::initializer_list<std::string_view> names, const std::string& name) {
  const auto* const entry = std::ranges::find(names, name);
  if (entry == names.end()) throw Unsupported(std::format("its mode {} is not supported", name));
  return static_cast<Enum>(entry - names.begin());
}

void read_resize_extents(Translation& t, ResizeOp& op) {
  const Shape x = t.get_input(0).shape;
  const std::size_t scales = t.opset < 11 ? 1 : 2;
  const bool has_sizes = t.has(3) && count_elements(t.get_input(3).shape) > 0;
  const std::vector<double> given = has_sizes       ? t.read_doubles(3)
                                    : t.has(scales) ? t.read_doubles(scales)
                                                    : t.node.get_attribute("scales").reals;
  const std::vector<Index>& named_axes = t.node.get_attribute("axes").integers;
  if (named_axes.empty() && given.size() != x.size()) throw Unsupported("it does not name every axis");
  const std::vector<Index> axes = resolve_axes(named_axes, given.size());
  std::vector<double> factors = given;
  for (std::size_t index = 0; has_sizes && index < axes.size(); ++index)
    factors[index] /= static_cast<double>(x[resolve_axis(axes[index], x.size())]);
  const std::string policy = t.node.get_string("keep_aspect_ratio_policy", "stretch");
  const bool keeps_ratio = has_sizes && policy != "stretch";
  if (keeps_ratio)
    std::ranges::fill(factors, policy == "not_larger" ? std::ranges::min(factors) : std::ranges::max(factors));

  op.shape = x;
  op.scales.assign(x.size(), 1);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::size_t axis = resolve_axis(axes[index], x.size());
    const auto from = static_cast<double>(x[axis]);
    const double to =
        has_sizes ? std::round(from * factors[index]) : std::floor(static_cast<float>(from * given[index]));
    if (const bool is_possible = to >= 1 && to <= max_range; !is_possible)
      throw InputError(std::format("cannot resize {} to {}", from, to));
    op.shape[axis] = static_cast<Index>(to);
    op.scales[axis] = factors[index];
  }
}

Refs translate_resize(Translation& t) {
  if (t.node.get_integer("antialias", 0) != 0) throw Unsupported("it antialiases");
  const bool is_old = t.opset < 11;
  const std::string mode = t.node.get_string("mode", "nearest");
  ResizeOp op;
  op.transform = find_resize_mode<ResizeOp::Transform>(
      {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"},
      t.node.get_string("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel"));
  op.interpolation = find_resize_mode<ResizeOp::Interpolation>(
      {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "linear"},
      mode != "nearest" ? mode : t.node.get_string("nearest_mode", is_old ? "floor" : "round_prefer_floor"));
  read_resize_extents(t, op);
  return t.add_node(std::move(op), {t.get_input(0)});
}

}  // namespace

Translators list_shape_translators() {
  return {
      {"Constant", translate_constant},
      {"ConstantOfShape", translate_constant_of_shape},
      {"Range", translate_range},
      {"Shape", translate_shape},
      {"Size", [](Translation& t) { return Refs{add_integers(t, {}, {count_elements(t.get_input(0).shape)})}; }},
      {"Identity", [](Translation& t) { return Refs{t.get_input(0)}; }},
      {"EyeLike", translate_eye_like},
      {"OneHot", translate_one_hot},
      {"Reshape", translate_reshape},
      {"Flatten",
       [](Translation& t) {
         return reshape_input(t, flatten_shape(t.get_input(0).shape, t.node.get_integer("axis", 1)));
       }},
      {"Squeeze", translate_squeeze},
      {"Unsqueeze", translate_unsqueeze},
      {"Transpose",
       [](Translation& t) { return t.add_node(TransposeOp{t.node.get_attribute("perm").integers}, {t.get_input(0)}); }},
      {"Expand", [](Translation& t) { return t.add_node(ExpandOp{t.read_integers("", 1)}, {t.get_input(0)}); }},
      {"Tile", [](Translation& t) { return t.add_node(TileOp{t.read_integers("", 1)}, {t.get_input(0)}); }},
      {"Gather",
       [](Translation& t) {
         return t.add_node(GatherOp{t.node.get_integer("axis", 0)}, {t.get_input(0), t.get_input(1)});
       }},
      {"Trilu", translate_trilu},
      {"Concat", translate_concat},
      {"Split", translate_split},
      {"Slice", translate_slice},
      {"Pad", translate_pad},
      {"DepthToSpace", translate_block_move},
      {"SpaceToDepth", translate_block_move},
      {"Resize", translate_resize},
      {"Upsample", translate_resize},
  };
}

}  // namespace tilebench
