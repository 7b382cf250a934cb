// The partition of a tile among the cores: the host counterpart of find_share in device/tiler.c.
#pragma once

#include "kernels/pulp/dense/product.hpp"

namespace tilebench::pulp {

/// ceil(2^31 / divisor), with which a core divides by multiplying.
constexpr std::uint32_t compute_reciprocal(Index divisor) {
  return static_cast<std::uint32_t>(ceil_div(Index{1} << 31, divisor));
}

struct Split {
  Extents parts{1, 1, 1, 1};
  Index k_grain = 1;  ///< A power of two. The last part of k takes what is left over.

  Index get_core_count() const { return parts[AXIS_G] * parts[AXIS_M] * parts[AXIS_N] * parts[AXIS_K]; }
  /// The part of `tile` that `core` computes, which may be empty. `core` must be less than the split's core count.
  TileBox compute_share(const TileBox& tile, Index core) const;
  /// The extents of the part of `core`, and of the last core's part.
  Extents compute_share_extents(const Extents& extent, Index core) const;
  Extents compute_largest_share(const Extents& extent) const;
  device::Split encode() const;
};

/// The cycles of three nested loops, innermost first.
struct LoopNest {
  double element = 0;
  double row = 0;
  double plane = 0;

  double estimate_cycles(const std::array<int, 3>& axes, const Extents& extent) const;
  /// The fastest split of `axes`.
  Split select_best_split(const std::array<int, 3>& axes, const Extents& extent, Index cores) const;
};

}  // namespace tilebench::pulp
