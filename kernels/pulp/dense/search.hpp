// Choosing the tiles of a step, by the cost model.
#pragma once

#include <limits>

#include "kernels/pulp/dense/step_layout.hpp"

namespace tilebench::pulp {

/// The fields of a Tiling that a strategy fixes.
struct TilingLimits {
  Extents tile{};  ///< 0 for an axis that is not fixed.
  std::optional<int> outer{};
  std::optional<bool> overlapped{};
  std::optional<bool> resident{};
};

/// tile, tile-g, outer, buffers and gather-from.
std::vector<std::string> list_tiling_keys();
/// Reads the tiling keys from the result of Strategy::get_fixed_keys, and ignores other keys.
TilingLimits read_tiling(const Settings& fixed, const TilerStep& product);
/// The kernel's keys and the tiler's, which fix the step completely.
std::string format_step_keys(const Target& target, const StepPlan& step);

using Kernels = std::vector<std::shared_ptr<const TileKernel>>;

/// Steps whose estimates differ by less than this may come in either order when they are simulated.
double compute_pruning_threshold(double best_cycles);

/// The best tiling for each of the top kernels, best first. Empty if no kernel is faster than `ceiling`. Infeasible if
/// no tiling fits in L1.
Feasible<std::vector<StepPlan>> rank_tilings(const Target& target, const std::shared_ptr<const TilerStep>& product,
                                             const Kernels& kernels, const TilingLimits& limits = {},
                                             double ceiling = std::numeric_limits<double>::infinity());

}  // namespace tilebench::pulp
