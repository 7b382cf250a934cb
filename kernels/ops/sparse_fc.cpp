#include "kernels/ops/sparse_fc.hpp"

namespace tilebench {
namespace {

/// Adds each of the layer's tensors when a step first asks for it.
class SparseOperandBuilder {
 public:
  SparseOperandBuilder(const SparseFcLayer& layer, Workload& workload) : layer_(layer), workload_(workload) {}

  Shape prepend_groups(Shape shape) const {
    if (layer_.pattern->groups > 1) shape.insert(shape.begin(), layer_.pattern->groups);
    return shape;
  }
  Operand add_dense_operand(const std::string& name, Role role, Index rows, Index columns) {
    return {find_or_add({name, get_type(role), prepend_groups({rows, columns}), role}),
            MatrixView::make_row_major(layer_.pattern->groups, rows, columns)};
  }
  Operand add_x() { return add_dense_operand("x", Role::input, layer_.batch, layer_.pattern->columns); }
  Operand add_dy() { return add_dense_operand("dy", Role::input, layer_.batch, layer_.pattern->rows); }
  TensorId add_sparse_tensor(const std::string& name, Role role) {
    return find_or_add({.name = name,
                        .type = get_type(role),
                        .shape = {layer_.pattern->get_nonzero_count()},
                        .role = role,
                        .is_weights = role == Role::input,
                        .is_sparse = true});
  }

 private:
  DType get_type(Role role) const { return role == Role::input ? layer_.type : get_output_type(layer_.type); }
  TensorId find_or_add(TensorInfo tensor) {
    const auto known = workload_.find(tensor.name);
    return known ? *known : workload_.add(std::move(tensor));
  }

  const SparseFcLayer& layer_;
  Workload& workload_;
};

}  // namespace

Workload lower(const SparseFcLayer& layer) {
  using Kind = SparseProduct::ProductPass;
  const auto [m, k, n, groups] = layer.get_shape();
  Workload workload{.type = layer.type, .pattern = layer.pattern};
  SparseOperandBuilder operands(layer, workload);
  auto& products = workload.sparse_products;
  if (layer.passes.forward) {
    products.push_back({"fwd", Kind::forward, m, operands.add_x().tensor, operands.add_sparse_tensor("w", Role::input),
                        operands.add_dense_operand("y", Role::output, m, n).tensor});
    if (layer.bias) {
      products.back().bias =
          workload.add({"bias", get_output_type(layer.type), operands.prepend_groups({n}), Role::input, true});
    }
  }
  if (layer.passes.grad_input) {
    products.push_back({"grad-input", Kind::input_gradient, m, operands.add_dy().tensor,
                        operands.add_sparse_tensor("w", Role::input),
                        operands.add_dense_operand("dx", Role::output, m, k).tensor});
  }
  if (layer.passes.grad_weights) {
    products.push_back({"grad-weights", Kind::weight_gradient, m, operands.add_dy().tensor, operands.add_x().tensor,
                        operands.add_sparse_tensor("dw", Role::output)});
    if (layer.bias) add_bias_gradient(workload, operands.add_dy(), operands.prepend_groups({n}));
  }
  if (layer.dense_grad_weights) {
    const Operand dy = operands.add_dy();
    const Operand x = operands.add_x();
    workload.matmuls.push_back(make_matmul(std::string(dense_gradient_pass), {dy.tensor, dy.view.transpose()}, x,
                                           operands.add_dense_operand("dw_dense", Role::output, n, k), "nmk"));
  }
  if (layer.passes.update) add_update(workload, layer.passes.learning_rate);
  return workload;
}

FcLayer make_dense_counterpart(const SparseFcLayer& layer) {
  FcLayer dense{layer.get_shape(), layer.type, layer.bias, layer.passes};
  dense.passes.grad_weights = layer.passes.grad_weights || layer.dense_grad_weights;
  return dense;
}

}  // namespace tilebench
