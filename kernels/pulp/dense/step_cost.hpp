// The cost model of one step: the pipeline of device/tiler.c over what its kernel, moves and DMA take for each tile.
#pragma once

#include "kernels/pulp/dense/step_layout.hpp"

namespace tilebench::pulp {

struct StepCost {
  double cycles = 0;
  ActivityCounters activity_counters{};
};

/// Runs in constant time, regardless of the tile count.
StepCost estimate_step_cost(const Target& target, const TilerStep& product, const TileKernel& kernel,
                            const StepLayout& layout);

/// The cores' cycles for the product as a single tile, including moves. A lower bound for every tiling.
double estimate_untiled_cycles(const Target& target, const TilerStep& product, const TileKernel& kernel);
/// A cheap lower bound on estimate_step_cost, given estimate_untiled_cycles.
double estimate_min_cycles(const Target& target, const TilerStep& product, const StepLayout& layout, double untiled);
/// A lower bound on the overhead of each tile.
double estimate_min_tile_cycles(const Target& target);

/// The cycles of a program outside its steps: startup, exit and cold instruction cache misses.
double estimate_startup_cycles(const Target& target, std::span<const StepPlan> steps);

}  // namespace tilebench::pulp
