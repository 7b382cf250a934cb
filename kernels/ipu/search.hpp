// Searches for the grids with the lowest estimated cost.
#pragma once

#include "kernels/ipu/cost_model.hpp"

namespace tilebench::ipu {

struct SearchedStep {
  const CostModel* model;
  FixedGrid fixed;
  /// Keeps to PopLibs's serial splits: of the held or the summed dimension, not both, and by an exact divisor.
  bool poplibs_serial = false;
};

struct GridCandidate {
  std::vector<Grid> grids;  ///< One for each searched step.
  GridCost cost;
};

struct SearchResult {
  std::vector<GridCandidate> best;  ///< The fastest first.
  /// The fastest candidate that does not fit without serial splits, if it is faster than `best`.
  std::optional<GridCandidate> too_large;
  Index min_peak_bytes = std::numeric_limits<Index>::max();  ///< The minimum over all candidates tried.
  Index candidates = 0;
};

/// Searches the plan of one step, or a joint plan of several steps with equal splits of the layer's dimensions. As in
/// PopLibs, the memory proportion is doubled until some plan meets it.
SearchResult search(const DenseProblem& problem, std::span<const SearchedStep> steps, double memory_proportion,
                    Index peak_bytes, std::size_t keep);

}  // namespace tilebench::ipu
