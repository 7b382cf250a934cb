// The interface between the tiler and a kernel that computes a tile in L1: a built-in kernel, a user's kernel, or the
// engine's driver. Its device counterpart is compute_tile (device/tiler.h).
#pragma once

#include <functional>
#include <string>

#include "kernels/pulp/dense/product.hpp"

namespace tilebench::pulp {

/// A tile stored densely, as device::Dense.
struct DenseForm {
  /// The axes of the columns, rows and planes, in that order.
  std::array<int, 3> axes{AXIS_NONE, AXIS_NONE, AXIS_NONE};
  bool padded = false;   ///< Rows take an odd number of whole words, so that they start in different banks.
  bool aligned = false;  ///< Rows take whole words.

  /// Returns strides in bytes.
  Extents compute_strides(const Extents& extent, Index element_bytes) const;
  Index compute_bytes(const Extents& extent, Index element_bytes) const;
};

/// One tile, as compute_tile will find it.
struct TileInL1 {
  Extents extent;
  std::array<Extents, STREAMS> strides{};  ///< Strides in bytes, indexed by stream.
  bool is_last_k = true;
  /// True if the step has several tiles, and the DMA alone prepares each during the previous one.
  bool is_prefetched = false;
};

/// Counts that add up over tiles and steps.
struct ActivityCounters {
  std::array<double, device::ACTIVITIES> core_cycles{};  ///< Summed over the cores. The remaining cycles are idle.
  double instructions = 0;
  double l1_accesses = 0;
  double bytes_in = 0;
  double bytes_out = 0;

  void add(const ActivityCounters& other, double times = 1);
};

struct TileCost {
  double cycles = 0;  ///< Cycles until the last core returns.
  double slack = 0;   ///< How much later than the others the cores that manage tiles may start, at no cost.
  ActivityCounters activity_counters{};
  double code_bytes = 0;  ///< The size of the executed inner loops, for the instruction cache model.
};

/// One way to compute the tiles of one product.
class TileKernel {
 public:
  virtual ~TileKernel() = default;

  /// Its part of a plan, such as "m=2,k=1,n=4".
  virtual std::string format_keys() const = 0;
  /// Tiles are multiples of this where they can be. A grain of 0 forbids cutting that axis.
  virtual Extents get_grain() const = 0;
  /// True if it can work on an operand that has these strides in bytes. If not, the cores move it to or from a copy.
  virtual bool accepts(int stream, const Extents& strides, const Extents& tile) const = 0;
  /// True if it loads a and b a word at a time along k. If so, the DMA starts each of their rows at a word.
  virtual bool reads_words() const { return false; }
  /// The form of such a copy, along all three of get_axes(stream).
  virtual DenseForm get_form(int stream) const = 0;
  virtual Index compute_scratch_bytes(const Extents& tile, bool is_k_cut) const = 0;
  virtual TileCost estimate_cost(const TileInL1& tile) const = 0;
  /// Fills in step.kernel.
  virtual void describe(device::Step& step, const Extents& tile, bool is_k_cut, device::Address scratch) const = 0;
  /// Calls `visit` for the part of the tile that each core, or other unit, computes.
  virtual void for_each_share(const TileBox& tile,
                              const std::function<void(int unit, const TileBox&)>& visit) const = 0;
};

}  // namespace tilebench::pulp
