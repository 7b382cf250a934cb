// The cost model of the cores' copies, gathers and scatters of tiles: the host counterpart of device/move.c.
#pragma once

#include "kernels/pulp/dense/core_cost.hpp"

namespace tilebench::pulp {

/// Selects the fastest loop order for the tiles of one route.
class MoveLoopSelector {
 public:
  MoveLoopSelector(const Target& target, int stream, const StreamSource& source, const Route& route,
                   const Extents& tile);

  /// Innermost first.
  const std::array<int, 3>& get_axes() const { return axes_; }
  /// See device::Indexed::period.
  Index get_period() const { return period_; }
  const Split& split() const { return split_; }
  TileCost estimate_cost(const Extents& extent) const;
  /// The cycles in which all cores first fill the index tables of the axes in the mask.
  double estimate_table_cycles(const Extents& extent, unsigned stale_axes) const;

 private:
  void consider(const std::array<int, 3>& axes, Index period, LoopNest loops, const Extents& tile);

  const ClusterConfig& cluster_;
  int stream_;
  const StreamSource& source_;
  const Route& route_;
  bool reaches_l2_;

  std::array<int, 3> axes_{};
  Index period_ = 0;
  LoopNest loops_;
  Split split_;
  double cycles_ = std::numeric_limits<double>::infinity();
};

}  // namespace tilebench::pulp
