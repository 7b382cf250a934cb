#include "kernels/cpu/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/evaluate.hpp"
#include "kernels/cpu/onednn.hpp"
#include "kernels/tensor/strided_view.hpp"
#include "models/base/text.hpp"

namespace tilebench::cpu {
namespace {

using onednn::make_description;
using onednn::make_memory_descriptor;
using onednn::Primitive;

/// fp32 holds the sum of this many int8 products exactly.
constexpr Index exact_depth = 1024;
constexpr Index rows_at_once = 1024;
/// The gradient of a broadcast operand is formed for each matrix before it is summed, in this many elements at most.
constexpr Index max_unsummed = Index{1} << 27;

Tensor reshape(Tensor tensor, Shape shape) {
  tensor.reshape(std::move(shape));
  return tensor;
}

/// A stack of matrices, which may be stored transposed.
struct MatrixStack {
  const Tensor& values;
  Shape stored;
  bool is_transposed = false;

  MatrixStack transpose() const { return {values, stored, !is_transposed}; }
  std::vector<Index> make_identity_order(std::vector<Index> list) const {
    if (is_transposed) std::swap(list.back(), list[list.size() - 2]);
    return list;
  }
  dnnl_memory_desc_t describe_stack() const {
    return make_memory_descriptor(make_identity_order(stored), make_identity_order(compute_row_major_strides(stored)));
  }
};

Shape compute_product_shape(const MatrixStack& left, const MatrixStack& right) {
  return BatchMatmulLayer{left.stored, right.stored, left.is_transposed, right.is_transposed}.get_y_stack();
}

Tensor multiply(const MatrixStack& left, const MatrixStack& right) {
  const Shape shape = compute_product_shape(left, right);
  const auto a = left.describe_stack();
  const auto b = right.describe_stack();
  const auto c = make_memory_descriptor(shape);
  const auto op = make_description(dnnl_matmul_desc_init, &a, &b, nullptr, &c);
  return std::move(Primitive(&op).run({{DNNL_ARG_SRC, &left.values}, {DNNL_ARG_WEIGHTS, &right.values}},
                                      {{DNNL_ARG_DST, {DType::fp32, shape}}})[0]);
}

/// Undoes broadcasting.
Tensor reduce_to_shape(const Tensor& full, const Shape& shape) {
  const Shape target = pad_rank(shape, full.get_shape().size());
  std::vector<Index> axes;
  for (Index axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] != full.get_shape()[axis]) axes.push_back(axis);
  }
  if (axes.empty()) return full;
  const Tensor terms = full.convert(DType::fp64);
  return evaluate_op(ReduceOp{find_reduction_function("reduce-sum"), axes, true}, {&terms});
}

/// The tensors of a run by name, and the first difference found in them.
class OutputComparator {
 public:
  OutputComparator(const Workload& workload, const Tensors& tensors) : workload_(workload), tensors_(tensors) {}

  const Tensor& operator[](const std::string& name) const { return tensors_[workload_.find(name).value()]; }
  std::optional<std::string> get_first_mismatch() const { return conclusion_; }

  void expect(const std::string& name, const Tensor& reference) {
    const std::vector<float> expected = reference.to_floats();
    const std::vector<float> actual = (*this)[name].to_floats();
    // Only sums of int8 products can be exact on the device and still too wide for oneDNN's fp32.
    float slack = 0;
    if (workload_.type == DType::int8) {
      for (const float value : expected) slack = std::max(slack, 1e-5F * std::abs(value));
    }
    for (Index index = 0; !conclusion_ && index < std::ssize(actual); ++index) {
      if (std::abs(actual[index] - expected.at(index)) <= slack) continue;
      std::vector<std::string> position;
      for (const Index at : unflatten_index((*this)[name].get_shape(), index)) position.push_back(std::to_string(at));
      conclusion_ =
          std::format("{}[{}] is {}, but oneDNN gives {}", name, join(position, ","), actual[index], expected[index]);
    }
  }

 private:
  const Workload& workload_;
  const Tensors& tensors_;
  std::optional<std::string> conclusion_;
};

struct ProductNames {
  std::string x = "x";
  std::string w = "w";
  std::string y = "y";
};

void compare_product(OutputComparator& comparator, BatchMatmulLayer layer, const ProductNames& names) {
  if (layer.w.size() <= 2 && !layer.transpose_x) layer.x = flatten_shape(layer.x, -1);
  const auto x = [&] { return MatrixStack{comparator[names.x], layer.get_x_stack(), layer.transpose_x}; };
  const auto w = [&] { return MatrixStack{comparator[names.w], layer.get_w_stack(), layer.transpose_w}; };
  const auto dy = [&] { return MatrixStack{comparator["dy"], layer.get_y_stack()}; };
  const auto expect_gradient = [&](const std::string& name, const MatrixStack& of, const MatrixStack& left,
                                   const MatrixStack& right) {
    if (count_elements(compute_product_shape(left, right)) > std::max(max_unsummed, of.values.size())) return;
    const Tensor full = of.is_transposed ? multiply(right.transpose(), left.transpose()) : multiply(left, right);
    comparator.expect(name, reduce_to_shape(full, of.stored));
  };
  if (layer.passes.forward) {
    const Tensor y = multiply(x(), w());
    comparator.expect(names.y, layer.bias ? apply_elementwise("add", y, comparator["bias"]) : y);
  }
  if (layer.passes.grad_input) {
    const std::string dx = "d" + names.x;
    expect_gradient(dx, {comparator[dx], layer.get_x_stack(), layer.transpose_x}, dy(), w().transpose());
  }
  if (layer.passes.grad_weights) {
    const std::string dw = "d" + names.w;
    expect_gradient(dw, {comparator[dw], layer.get_w_stack(), layer.transpose_w}, x().transpose(), dy());
    if (layer.bias)
      comparator.expect(
          "dbias", reduce_to_shape(reshape(comparator["dy"], layer.get_y_stack()), comparator["dbias"].get_shape()));
  }
}

/// Works on tensors with their channels first, the layout for which oneDNN's fallback is fast.
class ConvReference {
 public:
  ConvReference(const ConvLayer& layer, OutputComparator& comparator)
      : layer_(layer),
        comparator_(comparator),
        sliding_(layer.axes),
        x_(make_memory_descriptor(layer.get_x_sizes())),
        w_(make_weights_layout()),
        y_(make_memory_descriptor(layer.get_y_sizes())),
        bias_(layer.bias ? make_memory_descriptor({layer.out_channels}) : dnnl_memory_desc_t{}),
        algorithm_(layer.transposed ? dnnl_deconvolution_direct : dnnl_convolution_direct) {}

  void compare_forward() {
    const Tensor x = to_channels_first("x");
    const Tensor w = to_channels_first("w");
    const Tensor bias = layer_.bias ? comparator_["bias"] : Tensor();
    expect("y", forward().run({{DNNL_ARG_SRC, &x}, {DNNL_ARG_WEIGHTS, &w}, {DNNL_ARG_BIAS, &bias}},
                              {{DNNL_ARG_DST, {DType::fp32, layer_.get_y_sizes()}}})[0]);
  }

  void compare_input_gradient() {
    const Tensor dy = to_channels_first("dy");
    const Tensor w = to_channels_first("w");
    const Primitive hint = forward();
    const Primitive backward = make_primitive(layer_.transposed ? dnnl_dilated_deconvolution_backward_data_desc_init
                                                                : dnnl_dilated_convolution_backward_data_desc_init,
                                              &hint, algorithm_, &x_, &w_, &y_);
    expect("dx", backward.run({{DNNL_ARG_DIFF_DST, &dy}, {DNNL_ARG_WEIGHTS, &w}},
                              {{DNNL_ARG_DIFF_SRC, {DType::fp32, layer_.get_x_sizes()}}})[0]);
  }

  void compare_weight_gradient() {
    const Tensor dy = to_channels_first("dy");
    const Tensor x = to_channels_first("x");
    const Primitive hint = forward();
    const Primitive backward = make_primitive(layer_.transposed ? dnnl_dilated_deconvolution_backward_weights_desc_init
                                                                : dnnl_dilated_convolution_backward_weights_desc_init,
                                              &hint, algorithm_, &x_, &w_, &bias_, &y_);
    const Tensors gradients =
        backward.run({{DNNL_ARG_SRC, &x}, {DNNL_ARG_DIFF_DST, &dy}},
                     {{DNNL_ARG_DIFF_WEIGHTS, {DType::fp32, layer_.get_w_sizes()}},
                      {DNNL_ARG_DIFF_BIAS, {DType::fp32, {layer_.bias ? layer_.out_channels : 0}}}});
    expect("dw", gradients[0]);
    if (layer_.bias) comparator_.expect("dbias", gradients[1]);
  }

 private:
  /// oneDNN always counts [groups, out, in, window...].
  dnnl_memory_desc_t make_weights_layout() const {
    Shape sizes = layer_.get_w_sizes();
    sizes[0] /= layer_.groups;
    sizes.insert(sizes.begin(), layer_.groups);
    std::vector<Index> strides = compute_row_major_strides(sizes);
    if (layer_.transposed) {
      std::swap(sizes[1], sizes[2]);
      std::swap(strides[1], strides[2]);
    }
    return make_memory_descriptor(sizes, strides);
  }

  template <class Fill, class... Arguments>
  Primitive make_primitive(Fill fill, const Primitive* hint, Arguments... arguments) const {
    const auto op =
        make_description(fill, arguments..., sliding_.strides, sliding_.gaps, sliding_.before, sliding_.after);
    return Primitive(&op, hint);
  }

  Primitive forward() const {
    return make_primitive(
        layer_.transposed ? dnnl_dilated_deconvolution_forward_desc_init : dnnl_dilated_convolution_forward_desc_init,
        nullptr, dnnl_forward_training, algorithm_, &x_, &w_, &bias_, &y_);
  }

  /// Rotates the axes after the first by `positions`, if the layer has its channels last.
  Tensor move_channel_axis(const Tensor& tensor, Index positions) const {
    if (!layer_.channels_last) return tensor;
    std::vector<Index> order(tensor.get_shape().size());
    std::ranges::iota(order, 0);
    std::rotate(order.begin() + 1, order.begin() + 1 + positions, order.end());
    return evaluate_op(TransposeOp{order}, {&tensor});
  }

  Tensor to_channels_first(const std::string& name) const {
    return move_channel_axis(comparator_[name], std::ssize(layer_.axes));
  }
  void expect(const std::string& name, const Tensor& reference) {
    comparator_.expect(name, move_channel_axis(reference, 1));
  }

  const ConvLayer& layer_;
  OutputComparator& comparator_;
  onednn::Sliding sliding_;
  dnnl_memory_desc_t x_;
  dnnl_memory_desc_t w_;
  dnnl_memory_desc_t y_;
  dnnl_memory_desc_t bias_;
  dnnl_alg_kind_t algorithm_;
};

Tensor gather_block(const Tensors& tensors, const Operand& operand, Index group, Interval rows, Interval columns) {
  Tensor block(tensors[operand.tensor].get_type(), {rows.size(), columns.size()});
  block.set_scale(tensors[operand.tensor].get_scale());
  for (Index row = 0; row < rows.size(); ++row) {
    gather_row(tensors[operand.tensor], operand.view, group, rows.begin + row, columns,
               &block.get_bytes()[row * columns.size() * get_element_bytes(block.get_type())]);
  }
  return block;
}

void run_rows(const Matmul& step, Tensors& tensors, Index group, Interval rows) {
  const Interval columns{0, step.get_n()};
  Tensor sums = step.addend ? gather_block(tensors, *step.addend, group, rows, columns).convert(DType::fp64)
                            : Tensor(DType::fp64, {rows.size(), columns.size()});
  for (Index first = 0; first < step.get_k(); first += exact_depth) {
    const Interval depth{first, std::min(first + exact_depth, step.get_k())};
    const Tensor a = gather_block(tensors, step.a, group, rows, depth);
    const Tensor b = gather_block(tensors, step.b, group, depth, columns);
    sums = apply_elementwise("add", sums, multiply({a, a.get_shape()}, {b, b.get_shape()}));
  }
  const Tensor c = sums.convert(tensors[step.c.tensor].get_type());
  for (Index row = 0; row < rows.size(); ++row) {
    scatter_row(tensors[step.c.tensor], step.c.view, group, rows.begin + row, columns,
                &c.get_bytes()[row * columns.size() * get_element_bytes(c.get_type())]);
  }
}

std::optional<std::string> compare_with_primitive(const ConvLayer& layer, const Workload& workload,
                                                  const Tensors& tensors) {
  // oneDNN has no way to describe an image that goes on for a stride or more before or after all windows.
  const auto has_margin = [](const SlidingAxis& axis) {
    return axis.pad_begin < 0 || axis.get_overhang() <= -axis.stride;
  };
  if (std::ranges::any_of(layer.axes, has_margin)) return std::nullopt;
  OutputComparator comparator(workload, tensors);
  ConvReference reference(layer, comparator);
  if (layer.passes.forward) reference.compare_forward();
  if (layer.passes.grad_input) reference.compare_input_gradient();
  if (layer.passes.grad_weights) reference.compare_weight_gradient();
  return comparator.get_first_mismatch();
}

std::optional<std::string> compare_with_primitive(const BatchMatmulLayer& layer, const Workload& workload,
                                                  const Tensors& tensors) {
  OutputComparator comparator(workload, tensors);
  compare_product(comparator, layer, {});
  return comparator.get_first_mismatch();
}

std::optional<std::string> compare_with_primitive(const LstmLayer& layer, const Workload& workload,
                                                  const Tensors& tensors) {
  OutputComparator comparator(workload, tensors);
  const auto product = [&](Index width, bool bias) {
    return BatchMatmulLayer{.x = {layer.sequence, layer.batch, width},
                            .w = {4 * layer.hidden, width},
                            .transpose_w = true,
                            .bias = bias,
                            .passes = layer.passes};
  };
  compare_product(comparator, product(layer.inputs, layer.bias), {});
  compare_product(comparator, product(layer.hidden, false), {"h", "r", "y_h"});
  return comparator.get_first_mismatch();
}

}  // namespace

std::optional<std::string> cross_check(const Op& op, const Workload& workload, const Tensors& tensors) {
  return std::visit(
      [&](const auto& typed_op) -> std::optional<std::string> {
        if constexpr (requires { compare_with_primitive(typed_op, workload, tensors); })
          return compare_with_primitive(typed_op, workload, tensors);
        return std::nullopt;
      },
      op);
}

void run_on_host(const Workload& workload, Tensors& tensors) {
  for (const Matmul& step : workload.matmuls) {
    for (Index group = 0; group < step.get_group_count(); ++group) {
      for (Index row = 0; row < step.get_m(); row += rows_at_once)
        run_rows(step, tensors, group, {row, std::min(row + rows_at_once, step.get_m())});
    }
  }
  for (const ScaledAdd& update : workload.updates) {
    const Tensor scale = Tensor::from_values(DType::fp64, {}, std::vector{update.scale});
    const Tensor change = apply_elementwise("mul", tensors[update.step].convert(DType::fp64), scale);
    tensors[update.out] = apply_elementwise("add", tensors[update.base], change);
  }
}

}  // namespace tilebench::cpu
