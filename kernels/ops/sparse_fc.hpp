// The fully-connected layer with sparse weights.
#pragma once

#include "kernels/ops/dense.hpp"

namespace tilebench {

/// As FcLayer, with w[n,k] given by a pattern of n rows and k columns; w, dw and w_new have one value for each entry.
struct SparseFcLayer {
  std::shared_ptr<const SparsePattern> pattern;
  Index batch = 1;
  DType type = DType::fp32;
  bool bias = false;
  Passes passes{};
  /// Adds the pass grad-weights-dense, whose output dw_dense[n,k] tells a pruning scheme where to regrow.
  bool dense_grad_weights = false;

  MatmulShape get_shape() const { return {batch, pattern->columns, pattern->rows, pattern->groups}; }
};

inline constexpr std::string_view dense_gradient_pass = "grad-weights-dense";

Workload lower(const SparseFcLayer& layer);
/// The same passes on weights with every zero stored.
FcLayer make_dense_counterpart(const SparseFcLayer& layer);

}  // namespace tilebench
