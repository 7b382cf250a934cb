#include "kernels/ops/products.hpp"

#include "kernels/ops/tensors.hpp"

namespace tilebench {
namespace {

/// The last two dimensions of a stack, after any transpose.
std::pair<StridedDim, StridedDim> get_matrix_digits(const Shape& stack, bool transpose) {
  const StridedDim slow{stack[stack.size() - 2], stack.back()};
  const StridedDim fast{stack.back(), 1};
  return transpose ? std::pair{fast, slow} : std::pair{slow, fast};
}

struct ProductViews {
  MatrixView x;
  MatrixView w;
  MatrixView y;
};

ProductViews make_views(const BatchMatmulLayer& layer) {
  const Shape x = layer.get_x_stack();
  const Shape w = layer.get_w_stack();
  const Shape y = layer.get_y_stack();
  const auto x_strides = compute_row_major_strides(x);
  const auto w_strides = compute_row_major_strides(w);
  const auto y_strides = compute_row_major_strides(y);
  ProductViews views;
  for (std::size_t axis = 0; axis + 2 < y.size(); ++axis) {
    const auto place = x[axis] == w[axis] ? &MatrixView::group : w[axis] == 1 ? &MatrixView::row : &MatrixView::column;
    if (place != &MatrixView::column) (views.x.*place).push_back({y[axis], x_strides[axis]});
    if (place != &MatrixView::row) (views.w.*place).push_back({y[axis], w_strides[axis]});
    (views.y.*place).push_back({y[axis], y_strides[axis]});
  }
  const auto finish = [](MatrixView& view, const std::pair<StridedDim, StridedDim>& digits) {
    view.row.push_back(digits.first);
    view.column.push_back(digits.second);
    view = view.simplify();
  };
  finish(views.x, get_matrix_digits(x, layer.transpose_x));
  finish(views.w, get_matrix_digits(w, layer.transpose_w));
  finish(views.y, get_matrix_digits(y, false));
  return views;
}

/// Omits the dimensions that were added to vector operands.
Shape compute_output_shape(const BatchMatmulLayer& layer) {
  Shape shape = layer.get_y_stack();
  if (layer.x.size() == 1) shape.erase(shape.end() - 2);
  if (layer.w.size() == 1) shape.pop_back();
  return shape;
}

/// Reshapes a tensor, its gradient and its updated value.
void reshape_family(Workload& workload, const std::string& name, const Shape& shape) {
  for (TensorInfo& tensor : workload.tensors) {
    if (tensor.name == name || tensor.name == "d" + name || tensor.name == name + "_new") tensor.shape = shape;
  }
}

void add_recurrence(Workload& workload, const LstmLayer& layer) {
  const Index gates = 4 * layer.hidden;
  const auto steps = [&](const std::string& name, Role role, Index width, Interval range) {
    return Operand{find_or_add_tensor(workload, name, role, {layer.sequence, layer.batch, width}),
                   MatrixView::make_strided(1, range.size() * layer.batch, width, {0, width, 1},
                                            range.begin * layer.batch * width)};
  };
  const auto weights = [&](const std::string& name, Role role) {
    return Operand{find_or_add_tensor(workload, name, role, {gates, layer.hidden}),
                   MatrixView::make_row_major(1, gates, layer.hidden)};
  };
  for (Index step = 0; layer.passes.forward && step < layer.sequence; ++step) {
    const Operand h = steps("h", Role::input, layer.hidden, {step, step + 1});
    const Operand r = weights("r", Role::input);
    workload.matmuls.push_back(
        make_matmul("fwd", h, transpose(r), steps("y_h", Role::output, gates, {step, step + 1})));
  }
  for (Index step = layer.sequence - 1; layer.passes.grad_input && step >= 0; --step) {
    const Operand dy = steps("dy", Role::input, gates, {step, step + 1});
    const Operand r = weights("r", Role::input);
    const Operand dh = steps("dh", Role::output, layer.hidden, {step, step + 1});
    workload.matmuls.push_back(make_matmul("grad-input", dy, r, dh, "mnk"));
  }
  if (layer.passes.grad_weights) {
    const Operand dy = steps("dy", Role::input, gates, {0, layer.sequence});
    const Operand h = steps("h", Role::input, layer.hidden, {0, layer.sequence});
    workload.matmuls.push_back(make_matmul("grad-weights", transpose(dy), h, weights("dr", Role::output), "nmk"));
  }
  if (layer.passes.update) {
    const TensorId r = weights("r", Role::input).tensor;
    workload.updates.push_back(
        {"update", weights("r_new", Role::output).tensor, r, *workload.find("dr"), -layer.passes.learning_rate});
  }
}

}  // namespace

Shape BatchMatmulLayer::get_x_stack() const { return pad_rank(x, std::max<std::size_t>(w.size(), 2)); }

Shape BatchMatmulLayer::get_w_stack() const { return pad_rank(w.size() == 1 ? Shape{w[0], 1} : w, x.size()); }

Shape BatchMatmulLayer::get_y_stack() const {
  if (x.empty() || w.empty()) throw InputError("a scalar cannot be an operand of a matmul");
  if ((transpose_x && x.size() == 1) || (transpose_w && w.size() == 1))
    throw InputError("a vector cannot be transposed");
  const Shape left = get_x_stack();
  const Shape right = get_w_stack();
  const auto [m, k] = get_matrix_digits(left, transpose_x);
  const auto [rows, n] = get_matrix_digits(right, transpose_w);
  if (k.size != rows.size) {
    throw InputError(std::format("{} times {} has {} columns on the left but {} rows on the right", format_shape(x),
                                 format_shape(w), k.size, rows.size));
  }
  Shape shape = broadcast_shape({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2});
  shape.insert(shape.end(), {m.size, n.size});
  return shape;
}

Workload lower(const BatchMatmulLayer& layer) {
  const Shape y_shape = compute_output_shape(layer);
  const ProductViews views = make_views(layer);
  if (layer.bias && layer.w.size() > 2) throw InputError("bias: needs a w of at most two dimensions");
  Workload workload{layer.type};
  const auto operand = [&](const std::string& name, Role role, const Shape& shape, const MatrixView& view) {
    return Operand{find_or_add_tensor(workload, name, role, shape), view};
  };
  if (layer.passes.forward) {
    const Operand x = operand("x", Role::input, layer.x, views.x);
    const Operand w = operand("w", Role::input, layer.w, views.w);
    Matmul& step =
        workload.matmuls.emplace_back(make_matmul("fwd", x, w, operand("y", Role::output, y_shape, views.y)));
    if (layer.bias)
      step.addend = {find_or_add_bias(workload, step.get_n()),
                     MatrixView::make_strided(1, step.get_m(), step.get_n(), {0, 0, 1})};
  }
  if (layer.passes.grad_input) {
    const Operand dy = operand("dy", Role::input, y_shape, views.y);
    const Operand w = operand("w", Role::input, layer.w, views.w);
    const Operand dx = operand("dx", Role::output, layer.x, views.x);
    workload.matmuls.push_back(make_matmul("grad-input", dy, transpose(w), dx, "mnk"));
  }
  if (layer.passes.grad_weights) {
    const Operand dy = operand("dy", Role::input, y_shape, views.y);
    const Operand x = operand("x", Role::input, layer.x, views.x);
    const Operand dw = operand("dw", Role::output, layer.w, views.w);
    // In both cases the rows of dw are written in memory order.
    workload.matmuls.push_back(layer.transpose_w ? make_matmul("grad-weights", transpose(dy), x, transpose(dw), "nmk")
                                                 : make_matmul("grad-weights", transpose(x), dy, dw, "kmn"));
    if (layer.bias) add_bias_gradient(workload, dy, {views.y.get_column_count()});
  }
  if (layer.passes.update) add_update(workload, layer.passes.learning_rate);
  return workload;
}

Workload lower(const FlatteningFcLayer& layer) {
  const Shape x = flatten_shape(layer.x, layer.axis);
  const Shape w = flatten_shape(layer.w, layer.axis_w);
  if (x[1] != w[1]) {
    throw InputError(std::format("x of {} has {} inputs from axis {}, but w of {} has {} from axis {}",
                                 format_shape(layer.x), x[1], layer.axis, format_shape(layer.w), w[1], layer.axis_w));
  }
  Workload workload = lower(FcLayer{{x[0], x[1], w[0]}, layer.type, layer.bias, layer.passes});
  Shape y(layer.x.begin(), (layer.axis < 0 ? layer.x.end() : layer.x.begin()) + layer.axis);
  y.push_back(w[0]);
  reshape_family(workload, "x", layer.x);
  reshape_family(workload, "w", layer.w);
  reshape_family(workload, "y", y);
  return workload;
}

Workload lower(const LstmLayer& layer) {
  Workload workload = lower(FlatteningFcLayer{.x = {layer.sequence, layer.batch, layer.inputs},
                                              .w = {4 * layer.hidden, layer.inputs},
                                              .axis = 2,
                                              .bias = layer.bias,
                                              .type = layer.type,
                                              .passes = layer.passes});
  add_recurrence(workload, layer);
  return workload;
}

}  // namespace tilebench
