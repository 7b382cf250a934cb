// The tiling of a step, the route of each operand to the kernel, and the required L1 buffers.
#pragma once

#include "kernels/pulp/dense/target.hpp"
#include "kernels/pulp/dense/tile_kernel.hpp"

namespace tilebench::pulp {

/// The choices of the tiler.
struct Tiling {
  Extents tile{1, 1, 1, 1};
  int outer = AXIS_M;      ///< The loops over tiles are g, this, the other of m and n, and k.
  bool overlapped = true;  ///< Two buffers for each operand, so that the DMA runs while the cores compute.
  bool resident = false;   ///< The cores gather from a copy of the whole tensor in L1, rather than from L2.

  /// Innermost first.
  std::array<int, AXES> get_loop_order() const { return {AXIS_K, AXIS_M + AXIS_N - outer, outer, AXIS_G}; }
  bool operator==(const Tiling&) const = default;
};

enum class Move : std::uint8_t {
  none = device::MOVE_NONE,
  copy = device::MOVE_COPY,
  words = device::MOVE_WORDS,
  indexed = device::MOVE_INDEXED
};

/// The longest period that a gather uses. It reads that far past the end of its tables.
inline constexpr Index max_period = 64;

/// The host counterpart of device::Stream. Offsets are relative to Target::buffers.
struct Route {
  unsigned changes = 0;  ///< 0 if the step has no such operand.
  unsigned repeats = 0;

  std::optional<DenseForm> staged{};  ///< Set if the DMA carries its tiles.
  Index slots = 0;
  Index slot_bytes = 0;
  Index staged_offset = 0;

  Move move = Move::none;
  int activity = device::ACTIVITY_RELAYOUT;
  DenseForm moved{};
  Index moved_offset = 0;
  Index index_table_offset = 0;
  std::optional<Index> resident_offset{};

  /// The strides of the tile as the kernel reads it.
  Extents compute_strides(const StreamSource& source, const Extents& extent) const;
};

struct StepLayout {
  Tiling tiling;
  Extents counts{};  ///< The number of tiles along each axis.
  std::array<Route, STREAMS> routes{};
  Index scratch_offset = 0;
  Index bytes = 0;  ///< May exceed the capacity of L1.

  bool is_k_cut() const { return counts[AXIS_K] > 1; }
  Index get_tile_count() const { return counts[AXIS_G] * counts[AXIS_M] * counts[AXIS_N] * counts[AXIS_K]; }
  bool has_moves() const {
    return std::ranges::any_of(routes, [](const Route& route) { return route.move != Move::none; });
  }
  /// True if the cores gather operand a or b.
  bool has_gather() const { return routes[STREAM_A].move == Move::indexed || routes[STREAM_B].move == Move::indexed; }
};

/// Where there is room, an operand's tiles stay in L1 until their last use, so that they are fetched once.
StepLayout compute_step_layout(const Target& target, const TilerStep& product, const TileKernel& kernel,
                               const Tiling& tiling);

/// A step with all choices made.
struct StepPlan {
  std::shared_ptr<const TilerStep> product;
  std::shared_ptr<const TileKernel> kernel;
  StepLayout layout;
  double cycles = 0;  ///< An estimate.
};

}  // namespace tilebench::pulp
