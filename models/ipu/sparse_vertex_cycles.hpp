// Cycle formulas of the sparse vertices, for both planner and simulator.
#pragma once

#include "models/ipu/config.hpp"

namespace tilebench::ipu::sparse {

enum class Pass : std::uint8_t { forward, input_gradient, weight_gradient };

enum class Sparsity : std::uint8_t {
  dynamic,  ///< The pattern is data, in buckets of a fixed size.
  compiled  ///< Static sparsity: the program is built for one pattern.
};

/// Selects a vertex variant, and gives the batch size of one tile.
struct VertexVariant {
  Pass pass = Pass::forward;
  Sparsity sparsity = Sparsity::dynamic;
  DType type = DType::fp32;
  DType partials = DType::fp32;
  Index edge = 1;
  Index batch = 1;
};

struct SubgroupSize {
  Index rows = 0;
  Index blocks = 0;
  Index longest_row = 0;
};

/// Cycles to clear the partials or transpose the operands, once per pass, on a tile with `rows` and `columns` lines.
Cycles compute_first_step_cycles(const Config& config, const VertexVariant& kernel, Index rows, Index columns);
Cycles compute_subgroup_cycles(const Config& config, const VertexVariant& kernel, const SubgroupSize& size);

}  // namespace tilebench::ipu::sparse
