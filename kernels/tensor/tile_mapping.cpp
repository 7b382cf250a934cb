#include "kernels/tensor/tile_mapping.hpp"

#include <utility>

namespace tilebench {

TileMapping make_linear_mapping(Index elements, Index tiles, Index grain, Index min_elements) {
  TileMapping mapping =
      split_regions(Regions{{0, elements}}, {.grain = grain, .max_parts = tiles, .min_elements = min_elements});
  mapping.resize(tiles);
  return mapping;
}

MappingCoverage compute_coverage(const TileMapping& mapping, Index elements) {
  Regions regions = flatten_regions(mapping);
  std::ranges::sort(regions);
  MappingCoverage found;
  Index reached = 0;
  for (const Interval region : regions) {
    if (region.end > elements)
      throw InputError(std::format("the region [{},{}) reaches past {} elements", region.begin, region.end, elements));
    if (region.empty()) continue;
    if (region.begin > reached) found.gaps.push_back({reached, region.begin});
    if (const Interval again = intersect(region, {0, reached}); !again.empty()) {
      if (found.overlaps.empty() || found.overlaps.back().end < again.begin) found.overlaps.push_back(again);
      found.overlaps.back().end = std::max(found.overlaps.back().end, again.end);
    }
    reached = std::max(reached, region.end);
  }
  if (reached < elements) found.gaps.push_back({reached, elements});
  return found;
}

TileOwners::TileOwners(const TileMapping& mapping) {
  for (Index tile = 0; tile < std::ssize(mapping); ++tile)
    for (const Interval region : merge_regions(mapping[tile])) sorted_.push_back({region, tile});
  std::sort(sorted_.begin(), sorted_.end(),
            [](const TileRegion& left, const TileRegion& right) { return left.region < right.region; });
  const auto clash = std::adjacent_find(sorted_.begin(), sorted_.end(), [](const auto& left, const auto& right) {
    return left.region.end > right.region.begin;
  });
  if (clash != sorted_.end())
    throw InputError(
        std::format("element {} is on both tile {} and tile {}", clash[1].region.begin, clash[0].tile, clash[1].tile));
}

std::vector<TileRegion> TileOwners::split_by_owner(Interval region) const {
  std::vector<TileRegion> found;
  auto owner = std::partition_point(sorted_.begin(), sorted_.end(),
                                    [&](const TileRegion& held) { return held.region.end <= region.begin; });
  for (; !region.empty(); ++owner) {
    if (owner == sorted_.end() || !owner->region.contains(region.begin))
      throw InputError(std::format("element {} is on no tile", region.begin));
    found.push_back({intersect(region, owner->region), owner->tile});
    region.begin = found.back().region.end;
  }
  return found;
}

Duplicate duplicate(const MappedTensor& original, Aliases aliases) {
  const bool preserve = aliases == Aliases::preserve;
  const TileOwners owners(original.mapping);
  TileMapping mapping(original.mapping.size());
  std::vector<TileCopy> copies;
  Index position = 0;
  for (const Interval run : (preserve ? original.view.remove_aliases() : original.view).compute_regions())
    for (const auto& [region, tile] : owners.split_by_owner(run)) {
      copies.push_back({tile, region, position});
      mapping[tile].push_back({position, position + region.size()});
      position += region.size();
    }
  StridedView view = preserve ? original.view.compact() : StridedView(original.view.get_shape());
  return {{std::move(view), merge_regions(std::move(mapping))}, std::move(copies)};
}

MappedTensor clone(const MappedTensor& original, Aliases aliases) { return duplicate(original, aliases).tensor; }

MappedTensor clone_n(const MappedTensor& original, Index count) {
  return clone({original.view.broadcast(0, count), original.mapping});
}

}  // namespace tilebench
