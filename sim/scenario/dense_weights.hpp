// Users give and get sparse tensors as dense matrices, zero off the pattern.
#pragma once

#include "sim/scenario/layer.hpp"

namespace tilebench {

/// [n,k], or [groups,n,k].
Shape get_dense_shape(const SparsePattern& pattern);

/// Replaces each tensor that holds a pattern's values by its dense form.
void densify(NamedTensors& tensors, const Workload& workload);

/// The values at the pattern's entries. A non-zero off the pattern throws InputError that begins with `origin`.
Tensor extract_pattern_values(const Tensor& dense, const SparsePattern& pattern, const std::string& origin);

}  // namespace tilebench
