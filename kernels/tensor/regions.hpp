// Lists of intervals, and functions that partition them among tiles and workers. Each function throws InputError for an
// interval that is negative or reversed.
#pragma once

#include <limits>
#include <vector>

#include "kernels/tensor/interval.hpp"

namespace tilebench {

using Regions = std::vector<Interval>;
/// Items that each consist of several intervals.
using RegionSequence = std::vector<Regions>;

Index count_region_elements(const Regions& regions);
Index count_region_elements(const RegionSequence& sequence);

/// Sorts the regions, removes empty ones and merges adjacent ones. Regions must not overlap.
Regions merge_regions(Regions regions);
/// Merges each item by itself.
RegionSequence merge_regions(RegionSequence sequence);
/// Concatenates all intervals, in order.
Regions flatten_regions(const RegionSequence& sequence);

/// Appends the `count` elements `first`, `first + stride`, ..., as one interval if they are consecutive.
void append_strided_regions(Regions& regions, Index first, Index stride, Index count);

struct SplitLimits {
  static constexpr Index unlimited = std::numeric_limits<Index>::max();

  Index grain = 1;  ///< Parts hold whole grains. Only the last grain of the stream may be short.
  Index max_parts = 1;
  Index min_elements = 0;            ///< The minimum size of a part. Takes precedence over max_elements.
  Index max_elements = unlimited;    ///< The maximum size of a part. Takes precedence over max_parts.
  Index max_per_region = unlimited;  ///< A longer region is split within its part, at a multiple of the grain.
};

/// Partitions the concatenated regions into the fewest even parts that minimize the largest part. A grain may span
/// regions. Regions are not merged, and empty regions within a part are kept.
std::vector<Regions> split_regions(const Regions& regions, const SplitLimits& limits);
/// Like the overload above, but preserves the nesting. max_per_region applies to whole items.
std::vector<RegionSequence> split_regions(const RegionSequence& sequence, const SplitLimits& limits);

/// split_regions with one part a worker at most.
template <class Items>
auto split_between_workers(const Items& items, Index workers, SplitLimits limits = {}) {
  limits.max_parts = workers;
  return split_regions(items, limits);
}

/// `parts` sizes that add up to `size`. The first `size % parts` are one larger.
std::vector<Index> compute_balanced_partition(Index size, Index parts);

/// The slices that restore the order of a tensor that was put together from these slices of it. They must cover it
/// without gaps or overlaps.
Regions compute_unshuffling_regions(const Regions& shuffle);

}  // namespace tilebench
