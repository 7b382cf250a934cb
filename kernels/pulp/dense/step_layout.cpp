#include "kernels/pulp/dense/step_layout.hpp"

#include <utility>

namespace tilebench::pulp {
namespace {

/// The DMA copies rows of adjacent elements, forwards. An axis without a stride is copied once.
std::optional<DenseForm> select_dma_form(int stream, const StreamSource& source) {
  if (!source.strides) return std::nullopt;
  const Extents& strides = *source.strides;
  const auto [group, row, column] = get_axes(stream);
  DenseForm form;
  int used = 0;
  for (const int axis : {column, row, group}) {
    if (strides[axis] < 0) return std::nullopt;
    if (strides[axis] == 0) continue;
    int level = used++;
    for (; level > 0 && strides[form.axes[level - 1]] > strides[axis]; --level) form.axes[level] = form.axes[level - 1];
    form.axes[level] = axis;
  }
  if (used > 0 && strides[form.axes[0]] != source.element_bytes) return std::nullopt;
  return form;
}

int move_activity(int stream, const StreamSource& source, const Route& route) {
  if (stream == STREAM_C) return device::ACTIVITY_RELAYOUT;
  if (route.move == Move::indexed) return device::ACTIVITY_GATHER;
  return (*source.strides)[route.moved.axes[0]] > source.element_bytes ? device::ACTIVITY_TRANSPOSE
                                                                       : device::ACTIVITY_RELAYOUT;
}

/// Modifies `route` in place, because a copy for each candidate slows the search.
void choose_route(Route& route, const Target& target, int stream, const StreamSource& source, const TileKernel& kernel,
                  const Extents& tile) {
  if (target.placement == MemoryLevel::l2) route.staged = select_dma_form(stream, source);
  const bool is_in_l1 = target.placement == MemoryLevel::l2 ? route.staged.has_value() : source.strides.has_value();
  const bool has_words = is_in_l1 && stream <= STREAM_B && kernel.reads_words() &&
                         tile[AXIS_K] * source.element_bytes >= 4 && (*source.strides)[AXIS_K] == source.element_bytes;
  if (!is_in_l1 || !kernel.accepts(stream, route.compute_strides(source, tile), tile)) {
    route.move = is_in_l1 && stream <= STREAM_B ? Move::copy : Move::indexed;
    route.moved = kernel.get_form(stream);
    route.activity = move_activity(stream, source, route);
    if (route.move == Move::indexed) route.staged.reset();
    if (route.move == Move::copy && has_words && route.moved.padded && route.moved.axes[0] == AXIS_K)
      route.move = Move::words;
  } else if (route.staged && has_words && route.staged->axes[0] == AXIS_K) {
    route.staged->aligned = true;
  }
  route.changes = get_axis_mask(AXIS_NONE);
  for (const int axis : get_axes(stream)) {
    if (route.move != Move::none || (*source.strides)[axis] != 0) route.changes |= get_axis_mask(axis);
  }
  if (route.staged)
    route.slot_bytes = round_up(route.staged->compute_bytes(tile, source.element_bytes), BufferAssigner::alignment);
}

/// The tiles of an operand within the first `levels` loops.
Index count_tiles_within(const StepLayout& layout, const Route& route, int levels) {
  Index tiles = 1;
  const auto order = layout.tiling.get_loop_order();
  for (int level = 0; level < levels; ++level) {
    if (route.changes & get_axis_mask(order[level])) tiles *= layout.counts[order[level]];
  }
  return tiles;
}

/// Enlarges the ring buffer of a or b to all tiles that the loop over the other operand's rows revisits.
void extend_ring(StepLayout& layout, int stream, Index free_bytes) {
  Route& route = layout.routes[stream];
  const int across = stream == STREAM_A ? AXIS_N : AXIS_M;
  const bool is_outer = across == layout.tiling.outer;
  const unsigned repeats = get_axis_mask(across) | (is_outer ? get_axis_mask(AXIS_G) & ~route.changes : 0);
  const Index slots = count_tiles_within(layout, route, is_outer ? 2 : 1);
  const bool comes_back = layout.counts[across] > 1 || ((repeats & get_axis_mask(AXIS_G)) && layout.counts[AXIS_G] > 1);
  if (!route.staged || slots < 2 || !comes_back) return;
  const Index more = (slots - route.slots) * route.slot_bytes;
  if (layout.bytes + more > free_bytes) return;
  layout.bytes += more;
  route.slots = slots;
  route.repeats = repeats;
}

}  // namespace

Extents Route::compute_strides(const StreamSource& source, const Extents& extent) const {
  if (move != Move::none) return moved.compute_strides(extent, source.element_bytes);
  return staged ? staged->compute_strides(extent, source.element_bytes) : *source.strides;
}

StepLayout compute_step_layout(const Target& target, const TilerStep& product, const TileKernel& kernel,
                               const Tiling& tiling) {
  StepLayout layout{tiling};
  const Extents& tile = tiling.tile;
  for (int axis = 0; axis < AXES; ++axis) layout.counts[axis] = ceil_div(product.size[axis], tile[axis]);
  const auto take = [&](Index bytes) {
    return std::exchange(layout.bytes, layout.bytes + round_up(bytes, BufferAssigner::alignment));
  };

  layout.scratch_offset = take(kernel.compute_scratch_bytes(tile, layout.is_k_cut()));
  for (int stream = 0; stream < STREAMS; ++stream) {
    const auto& source = product.sources[stream];
    if (!source) continue;
    Route& route = layout.routes[stream];
    choose_route(route, target, stream, *source, kernel, tile);
    if (route.staged) route.slots = tiling.overlapped && count_tiles_within(layout, route, AXES) > 1 ? 2 : 1;
    if (route.move != Move::none) route.moved_offset = take(route.moved.compute_bytes(tile, source->element_bytes));
    if (route.move != Move::indexed) continue;
    const auto [group, row, column] = get_axes(stream);
    const Index overrun = source->view.windows.empty() ? 0 : max_period;
    route.index_table_offset =
        take((tile[group] + tile[row] + tile[column] + overrun) * Index{sizeof(device::IndexEntry)});
    if (tiling.resident && target.placement == MemoryLevel::l2 && stream <= STREAM_B)
      route.resident_offset = take(source->tensor_bytes);
  }

  Index ring_offset = layout.bytes;
  for (const Route& route : layout.routes) layout.bytes += route.slots * route.slot_bytes;
  extend_ring(layout, STREAM_A, target.get_free_l1_bytes());
  extend_ring(layout, STREAM_B, target.get_free_l1_bytes());
  for (Route& route : layout.routes)
    route.staged_offset = std::exchange(ring_offset, ring_offset + route.slots * route.slot_bytes);
  return layout;
}

}  // namespace tilebench::pulp
