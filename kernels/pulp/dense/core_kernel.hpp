// The built-in kernels: the host's side of device/multiply.c and device/loops.S.
#pragma once

#include "kernels/pulp/dense/core_cost.hpp"

namespace tilebench::pulp {

/// The block of c that a core keeps in registers, and the unroll factor of its loop over k.
struct Unroll {
  Index rows = 4;
  Index columns = 4;
  Index k = 1;

  /// "4x2", or "1x1x2".
  std::string format_unroll() const;
  bool operator==(const Unroll&) const = default;
};

/// The unrolls that device/loops.S implements, largest first.
const std::vector<Unroll>& list_unrolls();

struct CoreChoices {
  Extents parts{1, 1, 1, 1};  ///< Their product is at most the cluster's cores.
  Unroll unroll{};
  bool simd = true;     ///< Read a and b a word at a time. Where k is not adjacent in them, the cores first copy them.
  bool copy_a = false;  ///< Always copy operand a, to rows that are aligned and start in different banks.
  bool copy_b = false;

  /// "ab", "a", "b" or "none".
  std::string format_copies() const;
};

class CoreKernel : public TileKernel {
 public:
  CoreKernel(const ClusterConfig& cluster, Arithmetic arithmetic, const TilerStep& product, const CoreChoices& choices);

  std::string format_keys() const override;
  Extents get_grain() const override;
  bool accepts(int stream, const Extents& strides, const Extents& tile) const override;
  bool reads_words() const override { return choices_.simd && arithmetic_.get_lane_count() > 1; }
  DenseForm get_form(int stream) const override;
  Index compute_scratch_bytes(const Extents& tile, bool is_k_cut) const override;
  TileCost estimate_cost(const TileInL1& tile) const override;
  void describe(device::Step& step, const Extents& tile, bool is_k_cut, Address scratch) const override;
  void for_each_share(const TileBox& tile, const std::function<void(int, const TileBox&)>& visit) const override;

  /// The parameters of multiply_tile on the device.
  device::Multiply make_parameters(const Extents& tile, bool is_k_cut, Address scratch) const;
  /// The cycles of the busiest core if the product were one aligned tile. Used to select an unroll.
  double estimate_untiled_cycles() const;

 private:
  /// The fraction of the word loads of a and b that cross a word boundary.
  struct Misaligned {
    double a = 0;
    double b = 0;
  };

  bool is_packed() const { return choices_.simd || arithmetic_.get_lane_count() == 1; }
  bool has_float_file() const { return !cluster_.core.zfinx && arithmetic_.type != DType::int8; }
  CoreWork get_k_step(const Unroll& block, bool loads_words, Misaligned misaligned) const;
  CoreWork compute_block_work(const Unroll& block, Index k, Misaligned misaligned) const;
  double get_block_bytes(const Unroll& block, Index k) const;
  double compute_share_bytes(const Extents& share) const;
  CoreWork compute_share_work(const Extents& share, Misaligned misaligned) const;
  std::pair<Extents, CoreWork> find_busiest_share(const Extents& extent, Misaligned misaligned) const;
  DenseForm get_sums_form(const Extents& tile) const;
  Index get_slice_bytes(const Extents& tile) const;
  LoopNest reduce_loops() const;
  TileCost reduce_cost(const Extents& extent) const;

  ClusterConfig cluster_;
  Arithmetic arithmetic_;
  CoreChoices choices_;
  Split workers_;
  Extents size_;
  std::string dimension_names_;  ///< The layer's dimension names, indexed by axis.
};

}  // namespace tilebench::pulp
