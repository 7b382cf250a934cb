// The closed-form cost of one grid.
#pragma once

#include "kernels/ipu_sparse/buckets.hpp"
#include "models/ipu/config.hpp"

namespace tilebench::ipu::sparse {

/// The load of the slowest cell.
struct CellLoad {
  Index rows = 0;
  Index columns = 0;
  Index blocks = 0;

  /// The probability that a row, or a column, contains a block.
  double compute_row_probability() const;
  double compute_column_probability() const;
  Index estimate_used_rows() const;
};

struct CostEstimate {
  Cycles cycles = 0;
  Index temporary_bytes = 0;
  Index total_bytes = 0;
};

enum class Estimator : std::uint8_t {
  own,
  /// Reproduces the omissions of PopLibs' cost models, which determine the grids that it selects. The dynamic model
  /// ignores the cost of short rows and of several buckets per cell, and counts a cycle for clearing each partial. The
  /// static model counts a tile's whole input band, at the rate of a tile pair.
  poplibs
};

/// If `bucket` is not given, it is one tile's fraction of the cell.
CostEstimate estimate_grid_cost(const Config& config, const SparseProblem& problem, const PartitionGrid& grid,
                                const CellLoad& load, std::optional<BucketSize> bucket = {},
                                Estimator estimator = Estimator::own);

}  // namespace tilebench::ipu::sparse
