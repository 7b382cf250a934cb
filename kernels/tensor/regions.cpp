#include "kernels/tensor/regions.hpp"

#include <utility>

namespace tilebench {
namespace {

void check_region(Interval region) {
  if (region.begin < 0 || region.end < region.begin)
    throw InputError(std::format("[{},{}) is no region: it is negative or runs backwards", region.begin, region.end));
}

void check_limits(const SplitLimits& limits) {
  if (limits.grain < 1 || limits.max_parts < 1 || limits.min_elements < 0)
    throw InputError("a split needs a grain and a number of parts of 1 or more, and a minimum size of 0 or more");
  if (std::min(limits.max_elements, limits.max_per_region) < limits.grain)
    throw InputError(std::format("a split's largest part and largest region must hold a grain of {}", limits.grain));
}

/// Like ceil_div, but without overflow for values up to the largest Index.
Index ceil_div_safe(Index value, Index divisor) { return value / divisor + (value % divisor == 0 ? 0 : 1); }

std::vector<Index> compute_part_sizes(Index elements, const SplitLimits& limits) {
  check_limits(limits);
  if (elements == 0) return {};
  const Index grains = ceil_div_safe(elements, limits.grain);
  Index max = std::min(ceil_div_safe(grains, limits.max_parts), limits.max_elements / limits.grain);
  if (limits.min_elements > 0) {
    const Index full_parts = std::max<Index>(1, grains / ceil_div_safe(limits.min_elements, limits.grain));
    max = std::max(max, ceil_div_safe(grains, full_parts));
  }
  const Index parts = ceil_div_safe(grains, max);
  const auto start = [&](Index part) {
    return part == parts ? elements : (part * (grains / parts) + part * (grains % parts) / parts) * limits.grain;
  };
  std::vector<Index> sizes(parts);
  for (Index part = 0; part < parts; ++part) sizes[part] = start(part + 1) - start(part);
  return sizes;
}

Index get_item_size(Interval region) { return region.size(); }
Index get_item_size(const Regions& regions) { return count_region_elements(regions); }

/// The elements of an item at the given positions within it.
Interval slice_item(Interval region, Interval positions) {
  return {region.begin + positions.begin, region.begin + positions.end};
}

Regions slice_item(const Regions& regions, Interval positions) {
  Regions piece;
  Index start = 0;
  for (const Interval region : regions) {
    const Interval taken = intersect({0, region.size()}, {positions.begin - start, positions.end - start});
    if (!taken.empty()) piece.push_back(slice_item(region, taken));
    start += region.size();
    if (start >= positions.end) break;
  }
  return piece;
}

template <class Item>
std::vector<std::vector<Item>> split_items(const std::vector<Item>& items, const SplitLimits& limits) {
  std::vector<std::vector<Item>> parts;
  auto item = items.begin();
  Index used = 0;
  for (Index expected : compute_part_sizes(count_region_elements(items), limits)) {
    std::vector<Item>& part = parts.emplace_back();
    while (expected > 0) {
      const Index size = get_item_size(*item);
      const Index taken = std::min({size - used, expected, round_down(limits.max_per_region, limits.grain)});
      part.push_back(slice_item(*item, {used, used + taken}));
      expected -= taken;
      used += taken;
      if (used == size) {
        ++item;
        used = 0;
      }
    }
  }
  return parts;
}

Index add_checked(Index left, Index right) {
  Index sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw InputError("the regions hold more than 2^63 elements");
  return sum;
}

}  // namespace

Index count_region_elements(const Regions& regions) {
  Index count = 0;
  for (const Interval region : regions) {
    check_region(region);
    count = add_checked(count, region.size());
  }
  return count;
}

Index count_region_elements(const RegionSequence& sequence) {
  Index count = 0;
  for (const Regions& regions : sequence) count = add_checked(count, count_region_elements(regions));
  return count;
}

Regions merge_regions(Regions regions) {
  std::ranges::sort(regions);
  Regions merged;
  for (const Interval region : regions) {
    check_region(region);
    if (region.empty()) continue;
    if (merged.empty() || merged.back().end < region.begin)
      merged.push_back(region);
    else if (merged.back().end == region.begin)
      merged.back().end = region.end;
    else
      throw InputError(std::format("regions overlap at element {}", region.begin));
  }
  return merged;
}

RegionSequence merge_regions(RegionSequence sequence) {
  for (Regions& regions : sequence) regions = merge_regions(std::move(regions));
  return sequence;
}

Regions flatten_regions(const RegionSequence& sequence) {
  Regions flat;
  for (const Regions& regions : sequence) flat.append_range(regions);
  for (const Interval region : flat) check_region(region);
  return flat;
}

void append_strided_regions(Regions& regions, Index first, Index stride, Index count) {
  if (stride == 1) return regions.push_back({first, first + count});
  for (Index index = 0; index < count; ++index) regions.push_back({first + index * stride, first + index * stride + 1});
}

std::vector<Regions> split_regions(const Regions& regions, const SplitLimits& limits) {
  return split_items(regions, limits);
}

std::vector<RegionSequence> split_regions(const RegionSequence& sequence, const SplitLimits& limits) {
  return split_items(sequence, limits);
}

std::vector<Index> compute_balanced_partition(Index size, Index parts) {
  if (size < 0 || parts < 1) throw InputError(std::format("cannot share {} elements between {} parts", size, parts));
  std::vector<Index> sizes(parts);
  for (Index part = 0; part < parts; ++part) sizes[part] = compute_balanced_share(size, parts, part).size();
  return sizes;
}

Regions compute_unshuffling_regions(const Regions& shuffle) {
  const Regions covered = merge_regions(shuffle);
  if (!covered.empty() && covered != Regions{{0, covered.back().end}})
    throw InputError(std::format("the shuffle leaves out element {}", covered[0].begin > 0 ? 0 : covered[0].end));

  std::vector<std::pair<Interval, Interval>> moves;
  Index position = 0;
  for (const Interval region : shuffle) {
    moves.emplace_back(region, Interval{position, position + region.size()});
    position += region.size();
  }
  std::ranges::sort(moves);
  Regions inverse;
  for (const auto& [original, shuffled] : moves) inverse.push_back(shuffled);
  return inverse;
}

}  // namespace tilebench
