#include "kernels/ops/dense.hpp"

#include <format>

#include "kernels/ops/tensors.hpp"

namespace tilebench {
namespace {

Shape prepend_groups(Index groups, Shape shape) {
  if (groups > 1) shape.insert(shape.begin(), groups);
  return shape;
}

/// The named row-major matrix, added if the workload does not have it yet.
Operand find_or_add_matrix(Workload& workload, const std::string& name, Role role, Index groups, Index rows,
                           Index columns) {
  auto id = workload.find(name);
  if (!id) {
    const DType type = role == Role::input ? workload.type : get_output_type(workload.type);
    id = workload.add({name, type, prepend_groups(groups, {rows, columns}), role, name == "w"});
  }
  return {*id, MatrixView::make_row_major(groups, rows, columns)};
}

}  // namespace

Matmul make_matmul(std::string pass, Operand a, Operand b, Operand c, std::string dimension_names) {
  Matmul step{std::move(pass), std::move(a), std::move(b), std::move(c), std::nullopt, 0, std::move(dimension_names)};
  step.useful_macs = count_elements({step.get_group_count(), step.get_m(), step.get_k(), step.get_n()});
  return step;
}

void add_bias_gradient(Workload& workload, const Operand& dy, const Shape& shape) {
  const Index groups = dy.view.get_group_count();
  const Index rows = dy.view.get_row_count();
  const TensorId ones = workload.add({"ones", workload.type, {rows}, Role::ones});
  const TensorId sums = workload.add({"dbias", get_output_type(workload.type), shape, Role::output});
  workload.matmuls.push_back({.pass = "grad-bias",
                              .a = {ones, MatrixView::make_strided(groups, 1, rows, {0, rows, 1})},
                              .b = dy,
                              .c = {sums, MatrixView::make_row_major(groups, 1, dy.view.get_column_count())},
                              .dimension_names = "kmn"});
}

void add_update(Workload& workload, double learning_rate) {
  if (!workload.find("dw")) throw InputError("passes: update needs grad-weights");
  if (get_output_type(workload.type) != workload.type) {
    throw InputError(std::format("passes: update needs fp32, fp16 or bf16, not {}", get_name(workload.type)));
  }
  for (const std::string name : {"w", "bias"}) {
    const auto gradient = workload.find("d" + name);
    if (!gradient) continue;
    const auto like_gradient = [&](const std::string& new_name, Role role) {
      TensorInfo tensor = workload.tensors[*gradient];
      tensor.name = new_name;
      tensor.role = role;
      tensor.is_weights = role == Role::input;
      return workload.add(tensor);
    };
    const auto known = workload.find(name);
    const TensorId base = known ? *known : like_gradient(name, Role::input);
    workload.updates.push_back({"update", like_gradient(name + "_new", Role::output), base, *gradient, -learning_rate});
  }
}

Workload lower(const MatmulLayer& layer) {
  const auto [m, k, n, groups] = layer.shape;
  Workload workload{layer.type};
  const Operand a = find_or_add_matrix(workload, "a", Role::input, groups, m, k);
  const Operand b = find_or_add_matrix(workload, "b", Role::input, groups, k, n);
  const Operand c = find_or_add_matrix(workload, "c", layer.accumulate ? Role::inout : Role::output, groups, m, n);
  Matmul& step = workload.matmuls.emplace_back(make_matmul("fwd", a, b, c));
  if (layer.accumulate) step.addend = c;
  return workload;
}

Workload lower(const FcLayer& layer) {
  const auto [m, k, n, groups] = layer.shape;
  Workload workload{layer.type};
  const auto tensor = [&](const std::string& name, Role role, Index rows, Index columns) {
    return find_or_add_matrix(workload, name, role, groups, rows, columns);
  };
  if (layer.passes.forward) {
    const Operand x = tensor("x", Role::input, m, k);
    const Operand w = tensor("w", Role::input, n, k);
    Matmul& step = workload.matmuls.emplace_back(make_matmul("fwd", x, transpose(w), tensor("y", Role::output, m, n)));
    if (layer.bias) {
      const TensorId bias =
          workload.add({"bias", get_output_type(layer.type), prepend_groups(groups, {n}), Role::input, true});
      step.addend = Operand{bias, MatrixView::make_strided(groups, m, n, {n, 0, 1})};
    }
  }
  if (layer.passes.grad_input) {
    const Operand dy = tensor("dy", Role::input, m, n);
    const Operand w = tensor("w", Role::input, n, k);
    workload.matmuls.push_back(make_matmul("grad-input", dy, w, tensor("dx", Role::output, m, k), "mnk"));
  }
  if (layer.passes.grad_weights) {
    const Operand dy = tensor("dy", Role::input, m, n);
    const Operand x = tensor("x", Role::input, m, k);
    workload.matmuls.push_back(make_matmul("grad-weights", transpose(dy), x, tensor("dw", Role::output, n, k), "nmk"));
    if (layer.bias) add_bias_gradient(workload, dy, prepend_groups(groups, {n}));
  }
  if (layer.passes.update) add_update(workload, layer.passes.learning_rate);
  return workload;
}

}  // namespace tilebench
