// The mapping of a tensor's elements to tiles.
#pragma once

#include <vector>

#include "kernels/tensor/regions.hpp"
#include "kernels/tensor/strided_view.hpp"

namespace tilebench {

/// For each tile, the regions of flat storage that it stores.
using TileMapping = RegionSequence;

/// Spreads the elements evenly and in order over the first tiles, in whole grains, using only as many tiles as get
/// `min_elements` each. The result has an entry for every tile.
TileMapping make_linear_mapping(Index elements, Index tiles, Index grain = 1, Index min_elements = 0);

struct MappingCoverage {
  Regions gaps;      ///< Held by no tile.
  Regions overlaps;  ///< Held more than once.

  bool is_exact() const { return gaps.empty() && overlaps.empty(); }
};

/// A region that reaches past `elements` throws InputError.
MappingCoverage compute_coverage(const TileMapping& mapping, Index elements);

struct TileRegion {
  Interval region;
  Index tile = 0;

  bool operator==(const TileRegion&) const = default;
};

/// The inverse of a TileMapping: finds the tile that stores an element.
class TileOwners {
 public:
  /// Overlaps are an InputError.
  explicit TileOwners(const TileMapping& mapping);

  /// Splits `region` where its tile changes, in order. Throws InputError for an unmapped element.
  std::vector<TileRegion> split_by_owner(Interval region) const;
  Index get_tile(Index element) const { return split_by_owner({element, element + 1}).front().tile; }

 private:
  std::vector<TileRegion> sorted_;
};

struct MappedTensor {
  StridedView view;
  TileMapping mapping;  ///< The mapping of the view's underlying storage.
};

enum class Aliases {
  expand,   ///< Every element of the view gets storage of its own.
  preserve  ///< Elements that shared storage still do.
};

/// A copy within a tile, from the original's storage to its clone's.
struct TileCopy {
  Index tile = 0;
  Interval from;
  Index to = 0;

  bool operator==(const TileCopy&) const = default;
};

struct Duplicate {
  MappedTensor tensor;
  std::vector<TileCopy> copies;  ///< Fill each element of the new storage once.
};

/// New storage of the same shape, with each element on the tile of its original.
MappedTensor clone(const MappedTensor& original, Aliases aliases = Aliases::expand);
/// Returns a tensor of shape [count, ...] in which each slice has the tile mapping of `original`.
MappedTensor clone_n(const MappedTensor& original, Index count);
/// A clone, and the copies that give it the original's values.
Duplicate duplicate(const MappedTensor& original, Aliases aliases = Aliases::expand);

}  // namespace tilebench
