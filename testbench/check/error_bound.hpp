// Decides whether one computed value is acceptable.
#pragma once

#include "testbench/check/check.hpp"

namespace tilebench {

/// The worst-case rounding error of a sum of `terms` products, in any order.
class ErrorBound {
 public:
  ErrorBound(Index terms, DType partials, DType output, const CheckOptions& options);

  /// `magnitude` is the sum of the terms' absolute values. `addend` is the term that is added after the product has
  /// been rounded to the output type.
  bool is_within_bound(double expected, double magnitude, double actual, double addend = 0) const;

 private:
  DTypeInfo partials_;
  DTypeInfo output_;
  bool saturates_;
  bool overflow_gives_nan_;
  double relative_ = 0;
  double underflow_ = 0;
};

/// Checks an update against the gradient that the same run computed. The check is exact if `exact` is set and the
/// result is representable.
std::optional<Mismatch> check_update(const ScaledAdd& step, const CheckOptions& options, const Tensors& before,
                                     const Tensors& after, bool exact);

Mismatch make_dense_mismatch(const Workload& workload, std::size_t step, Index group, Index row, Index column,
                             double expected, double actual);
Mismatch make_sparse_mismatch(const Workload& workload, std::size_t step, Index element, double expected,
                              double actual);

}  // namespace tilebench
