// Helpers for the lowering functions of this directory.
#pragma once

#include "kernels/ops/workload.hpp"

namespace tilebench {

/// The tensor of this name, added if the workload does not have it yet. "w" and "r" are weights.
inline TensorId find_or_add_tensor(Workload& workload, const std::string& name, Role role, const Shape& shape) {
  if (const auto known = workload.find(name)) return *known;
  const DType type = role == Role::input ? workload.type : get_output_type(workload.type);
  return workload.add({name, type, shape, role, name == "w" || name == "r"});
}

inline Operand transpose(const Operand& operand) { return {operand.tensor, operand.view.transpose()}; }

inline TensorId find_or_add_bias(Workload& workload, Index size) {
  if (const auto known = workload.find("bias")) return *known;
  return workload.add({"bias", get_output_type(workload.type), {size}, Role::input, true});
}

}  // namespace tilebench
