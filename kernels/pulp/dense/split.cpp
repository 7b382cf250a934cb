#include "kernels/pulp/dense/split.hpp"

#include <bit>

namespace tilebench::pulp {
namespace {

Index compute_share_begin(const Split& split, int axis, Index extent, Index part) {
  if (part == 0) return 0;
  if (part == split.parts[axis]) return extent;
  if (axis != AXIS_K) return extent * part / split.parts[axis];
  return extent / split.k_grain * part / split.parts[axis] * split.k_grain;
}

}  // namespace

TileBox Split::compute_share(const TileBox& tile, Index core) const {
  TileBox box;
  for (int axis = AXES - 1; axis >= 0; --axis) {
    const Index part = core % parts[axis];
    core /= parts[axis];
    box[axis] = {tile[axis].begin + compute_share_begin(*this, axis, tile[axis].size(), part),
                 tile[axis].begin + compute_share_begin(*this, axis, tile[axis].size(), part + 1)};
  }
  return box;
}

Extents Split::compute_largest_share(const Extents& extent) const {
  Extents share = extent;
  for (int axis = 0; axis < AXES; ++axis)
    share[axis] -= compute_share_begin(*this, axis, extent[axis], parts[axis] - 1);
  return share;
}

Extents Split::compute_share_extents(const Extents& extent, Index core) const {
  const TileBox box = compute_share({{{0, extent[0]}, {0, extent[1]}, {0, extent[2]}, {0, extent[3]}}}, core);
  return {box[0].size(), box[1].size(), box[2].size(), box[3].size()};
}

device::Split Split::encode() const {
  device::Split split{};
  for (int axis = 0; axis < AXES; ++axis) {
    split.parts[axis] = static_cast<std::uint8_t>(parts[axis]);
    split.reciprocal[axis] = compute_reciprocal(parts[axis]);
  }
  split.k_grain_log2 = std::countr_zero(static_cast<std::uint32_t>(k_grain));
  return split;
}

double LoopNest::estimate_cycles(const std::array<int, 3>& axes, const Extents& extent) const {
  const auto count = [&](int level) { return static_cast<double>(extent[axes[level]]); };
  return count(2) * (plane + count(1) * (row + count(0) * element));
}

Split LoopNest::select_best_split(const std::array<int, 3>& axes, const Extents& extent, Index cores) const {
  Split best;
  double min = estimate_cycles(axes, extent);
  for (Index planes = 1; planes <= std::min(cores, extent[axes[2]]); ++planes) {
    for (Index columns = 1; planes * columns <= cores; columns *= 2) {
      Split split;
      split.parts[axes[2]] = planes;
      split.parts[axes[1]] = std::min(cores / (planes * columns), extent[axes[1]]);
      split.parts[axes[0]] = std::min(cores / (planes * split.parts[axes[1]]), extent[axes[0]]);
      const double time = estimate_cycles(axes, split.compute_largest_share(extent));
      if (time < min) {
        min = time;
        best = split;
      }
    }
  }
  return best;
}

}  // namespace tilebench::pulp
