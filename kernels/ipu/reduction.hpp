// Arrays sharded over tiles, and the reduction of partials from several tiles.
#pragma once

#include "kernels/ipu/builder.hpp"

namespace tilebench::ipu {

/// Consecutive elements of an array, on one tile.
struct Shard {
  Location location;
  Interval elements;
};

/// Non-empty shards, in element order.
using ShardList = std::vector<Shard>;

/// The number of elements that a reduction vertex processes at once.
inline Index get_reduction_grain(DType partials) { return 16 / get_element_bytes(partials); }

/// Allocates an array evenly over `tiles`, using only as many as receive at least one grain.
ShardList allocate_shards(ProgramBuilder& builder, std::span<const int> tiles, Index elements, DType type, Index grain);

struct Reduction {
  std::vector<Location> partials;  ///< Whole arrays, summed in this order. A single one is only cast or moved.
  ShardList result;  ///< Allocated by the caller, preferably on the tiles of the partials. Must not overlap them.
};

struct ReductionKind {
  DType partials = DType::fp32;
  DType result = DType::fp32;
  int stages = 0;  ///< 0 selects get_default_stages of the deepest reduction.
};

/// As PopLibs has it: 1 below a depth of 16, 2 below 125, else 3.
int get_default_stages(Index depth);

/// Adds an exchange and a compute set for each stage, for all reductions at once, charged to "reduce".
/// Its buffers are free again afterwards. A single partial that is its own result costs nothing.
void reduce(ProgramBuilder& builder, const std::string& pass, std::span<const Reduction> reductions,
            ReductionKind kind);

/// The planner's estimate of reduce() for `elements` partials on each of `depth` tiles.
struct ReductionCost {
  Cycles cycles = 0;  ///< Excludes the fixed overhead of exchanges and compute sets.
  int exchanges = 0;
  int compute_sets = 0;
  Index buffer_bytes = 0;
};
ReductionCost estimate_reduction_cost(const Config& config, ReductionKind kind, Index depth, Index elements);

}  // namespace tilebench::ipu
