// oneDNN as the reference for the lowerings, and as the fallback for products that a target does not support.
#pragma once

#include <optional>

#include "kernels/ir/op.hpp"

namespace tilebench::cpu {

/// Compares a finished run of the lowered `op`, whose sums were exact, with oneDNN's own primitive, which does not use
/// the lowering's views. Describes the first element that differs. Ops that are plain matmuls need no such check.
std::optional<std::string> cross_check(const Op& op, const Workload& workload, const Tensors& tensors);

/// Runs the steps of a dense workload on the host. Sums of int8 products are exact.
void run_on_host(const Workload& workload, Tensors& tensors);

}  // namespace tilebench::cpu
