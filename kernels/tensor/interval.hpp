#pragma once

#include <algorithm>
#include <compare>

#include "models/base/integers.hpp"

namespace tilebench {

/// [begin, end)
struct Interval {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Index index) const { return begin <= index && index < end; }
  constexpr auto operator<=>(const Interval&) const = default;
};

constexpr Interval intersect(Interval left, Interval right) {
  const Index begin = std::max(left.begin, right.begin);
  return {begin, std::max(begin, std::min(left.end, right.end))};
}

/// Part number `part` of [0, size), divided into `parts` parts of whole grains. The first parts are one grain larger;
/// the last may be empty.
constexpr Interval compute_balanced_share(Index size, Index parts, Index part, Index grain = 1) {
  const Index grains = ceil_div(size, grain);
  const auto start = [&](Index index) {
    return std::min(size, grain * (index * (grains / parts) + std::min(index, grains % parts)));
  };
  return {start(part), start(part + 1)};
}

}  // namespace tilebench
