// Tiles on the matmul engine, alone or beside the cores: the host's side of device/driver.c.
#pragma once

#include "kernels/pulp/dense/core_kernel.hpp"
#include "kernels/pulp/engine/device/driver.h"
#include "models/engine/job.hpp"

namespace tilebench::pulp {

/// The configuration of the cores in a tile that they share with the engine.
struct CoreSharing {
  std::shared_ptr<const CoreKernel> cores;  ///< It must not split k.
  Index balance = 0;  ///< The cores' speed, in percent of the engine's peak, for which tiles are divided.
};

class EngineKernel : public TileKernel {
 public:
  /// The engine stores rows of c; with AXIS_N as the `row_axis` it computes the transpose.
  EngineKernel(const Target& target, const TilerStep& product, int row_axis, std::optional<CoreSharing> sharing);

  std::string format_keys() const override;
  Extents get_grain() const override;
  bool accepts(int stream, const Extents& strides, const Extents& tile) const override;
  DenseForm get_form(int stream) const override;
  Index compute_scratch_bytes(const Extents& tile, bool is_k_cut) const override;
  TileCost estimate_cost(const TileInL1& tile) const override;
  void describe(device::Step& step, const Extents& tile, bool is_k_cut, Address scratch) const override;
  /// The engine is the unit after the last core.
  void for_each_share(const TileBox& tile, const std::function<void(int, const TileBox&)>& visit) const override;

  bool is_shared() const { return sharing_.has_value(); }
  /// True if the cores compute a subtile of any tile.
  bool uses_cores(const Extents& tile) const;
  /// If the step with this layout is one job that needs nothing of the tiler, the cycles of that job. A program that
  /// begins with such a step triggers it at once.
  std::optional<double> estimate_early_job_cycles(const StepLayout& layout, const TilerStep& product) const;

 private:
  int get_column_axis() const { return AXIS_M + AXIS_N - row_axis_; }
  DenseForm get_sums_form() const { return {{get_column_axis(), row_axis_, AXIS_G}}; }
  Index get_sums_bytes(const Extents& tile, bool is_k_cut) const;
  Index get_bias_bytes(const Extents& tile) const;
  /// The extents of the cores' part. It depends on m and n only, so it is the same for all tiles along k.
  Extents compute_core_subtile(const Extents& tile) const;
  /// The values of Driver::subtiles.
  std::array<Extents, 4> compute_core_subtiles(const Extents& size, const Extents& tile) const;
  engine::EngineJob make_job(const TileInL1& tile, const Extents& extent) const;
  bool is_one_job(const Extents& tile) const;
  engine::EngineJob find_single_job(const device::Step& step) const;
  double estimate_engine_cycles(const TileInL1& tile, const Extents& subtile) const;
  double estimate_contention(const TileInL1& tile, const TileCost& cores) const;

  ClusterConfig cluster_;
  engine::Geometry geometry_;
  DType type_;
  Extents size_;
  bool has_addend_;
  int row_axis_;
  bool spreads_bias_;  ///< The value of Driver::spread_bias.
  std::string row_dimension_name_;
  std::optional<CoreSharing> sharing_;
};

}  // namespace tilebench::pulp
