#include "sim/scenario/dense_weights.hpp"

#include <algorithm>
#include <utility>

#include "kernels/tensor/sparse_matrix.hpp"

namespace tilebench {

Shape get_dense_shape(const SparsePattern& pattern) {
  return pattern.groups > 1 ? Shape{pattern.groups, pattern.rows, pattern.columns}
                            : Shape{pattern.rows, pattern.columns};
}

void densify(NamedTensors& tensors, const Workload& workload) {
  for (auto& [name, values] : tensors) {
    const auto id = workload.find(name);
    if (!id || !workload.tensors[*id].is_sparse || values.get_shape() != workload.tensors[*id].shape) continue;
    values = to_dense(*workload.pattern, values);
  }
}

Tensor extract_pattern_values(const Tensor& dense, const SparsePattern& pattern, const std::string& origin) {
  std::vector<double> rest = dense.to_doubles();
  std::vector<double> values(pattern.get_nonzero_count());
  for (Index row = 0; row < pattern.groups * pattern.rows; ++row) {
    for (Index entry = pattern.row_starts[row]; entry < pattern.row_starts[row + 1]; ++entry) {
      values[entry] = std::exchange(rest[row * pattern.columns + pattern.column_of[entry]], 0);
    }
  }
  if (const auto stray = std::ranges::find_if(rest, [](double value) { return value != 0; }); stray != rest.end()) {
    const Index element = stray - rest.begin();
    throw InputError(
        std::format("{}: row {}, column {} is not zero but is off the layer's pattern; --weights FILE takes the "
                    "pattern from a file",
                    origin, element / pattern.columns, element % pattern.columns));
  }
  return Tensor::from_values(dense.get_type(), {pattern.get_nonzero_count()}, std::span<const double>(values));
}

}  // namespace tilebench
