// The reference results: plain sums in double, in ascending k. No arithmetic code is shared with the models.
#pragma once

#include "kernels/ops/workload.hpp"

namespace tilebench {

/// Magnitudes sum the absolute values of the terms, which is what error bounds scale with.
enum class SumKind { values, magnitudes };

/// Reads parts of an operand's rows as doubles.
class RowReader {
 public:
  RowReader(const Tensor& tensor, const MatrixView& view, SumKind sum = SumKind::values);

  /// Valid until the next call.
  std::span<const double> read(Index group, Index row, Interval columns);
  std::span<const double> read(Index group, Index row) { return read(group, row, {0, view_.get_column_count()}); }

 private:
  const Tensor& tensor_;
  MatrixView view_;
  SumKind sum_;
  std::vector<std::byte> stored_;
  std::vector<double> values_;
};

/// The given rows of one group of c, one after another.
std::vector<double> compute_reference_rows(const Matmul& step, const Tensors& inputs, Index group,
                                           std::span<const Index> rows, SumKind sum);

/// The whole output tensor.
std::vector<double> compute_reference_output(const SparseProduct& step, const SparsePattern& pattern,
                                             const Tensors& inputs, SumKind sum, int threads);

/// The rows of one group of c, in `after`, that fail Freivalds' test: c r = a (b r) + addend r for a random vector r,
/// in integers modulo 2^64. Inputs must be integers. A wrong row passes with probability 2^-32 at most.
std::vector<Index> find_suspect_rows(const Matmul& step, const Tensors& before, const Tensors& after, Index group,
                                     std::uint64_t seed, int threads);

}  // namespace tilebench
