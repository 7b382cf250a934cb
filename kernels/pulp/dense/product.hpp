// A workload step as the tiler represents it: four axes, and up to four operands that are each indexed by three of
// them.
#pragma once

#include "kernels/ops/workload.hpp"
#include "kernels/pulp/dense/device/step.h"

namespace tilebench::pulp {

using device::AXES, device::AXIS_G, device::AXIS_K, device::AXIS_M, device::AXIS_N, device::AXIS_NONE;
using device::STREAM_A, device::STREAM_ADDEND, device::STREAM_B, device::STREAM_C, device::STREAMS;

/// A size or a stride for each axis: g, m, n, k.
using Extents = std::array<Index, AXES>;
using TileBox = std::array<Interval, AXES>;

constexpr unsigned get_axis_mask(int axis) { return 1U << axis; }

/// The axes of an operand's groups, rows and columns. b is held transposed, so that k is its columns as it is a's.
constexpr std::array<int, 3> get_axes(int stream) {
  if (stream == STREAM_A) return {AXIS_G, AXIS_M, AXIS_K};
  if (stream == STREAM_B) return {AXIS_G, AXIS_N, AXIS_K};
  return {AXIS_G, AXIS_M, AXIS_N};
}

struct StreamSource {
  TensorId tensor = 0;
  Index element_bytes = 0;
  Index tensor_bytes = 0;
  MatrixView view;                 ///< Simplified, with the axes that get_axes returns for its stream.
  std::optional<Extents> strides;  ///< Strides in bytes, if the view is strided.
  double inside = 1;               ///< The fraction of the elements that are not padding.
  bool is_weights = false;

  const Axis& get_digits(int stream, int axis) const;
};

struct TilerStep {
  std::string label;  ///< The step's label in plan text.
  std::string pass;
  std::string dimension_names = "mkn";
  Extents size{1, 1, 1, 1};
  std::array<std::optional<StreamSource>, STREAMS> sources{};
  /// If set, the step is the update c = addend + scale * b along n, and has no operand a.
  std::optional<double> update_scale{};

  /// The layer's name for `axis`, as used in plan keys.
  std::string get_dimension_name(int axis) const;
};

/// The matmuls in order, and then the updates. Throws Infeasible for a size that the cores cannot count.
std::vector<TilerStep> list_products(const Workload& workload);

}  // namespace tilebench::pulp
