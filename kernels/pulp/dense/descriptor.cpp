#include "kernels/pulp/dense/descriptor.hpp"

#include <bit>
#include <ranges>

#include "kernels/pulp/dense/move_cost.hpp"

namespace tilebench::pulp {
namespace {

/// Arithmetic on addresses and coordinates wraps, as it does on the cores.
constexpr std::uint32_t to_word(Index value) { return static_cast<std::uint32_t>(value); }

device::Dense encode_form(Address address, const DenseForm& form) {
  device::Dense dense{.address = address};
  for (int level = 0; level < 3; ++level) dense.axis[level] = static_cast<std::uint8_t>(form.axes[level]);
  dense.round = form.padded || form.aligned ? 3 : 0;
  dense.odd = form.padded ? 4 : 0;
  return dense;
}

/// How far a window's coordinate gets from the start or the end of its extent, on either side.
Index compute_window_reach(const MatrixView& view, int window) {
  Index min = view.windows[window].origin;
  Index max = min;
  for (const Axis* axis : {&view.group, &view.row, &view.column}) {
    for (const StridedDim& digit : *axis) {
      if (digit.window == window) (digit.step < 0 ? min : max) += (digit.size - 1) * digit.step;
    }
  }
  return std::max(max + 1, view.windows[window].extent - min);
}

/// Returns each window a bit field whose top bit is its guard, and returns the shift of each.
std::vector<int> encode_windows(const MatrixView& view, device::Indexed& indexed) {
  std::vector<int> shifts;
  int shift = 0;
  for (int window = 0; window < std::ssize(view.windows); ++window) {
    const auto width =
        static_cast<int>(std::bit_width(static_cast<std::uint64_t>(compute_window_reach(view, window) - 1)));
    if (shift + width >= 32) {
      throw Infeasible(
          "the coordinates of this padded input take over 32 bits together; use a smaller input or pad less");
    }
    const auto [origin, extent] = view.windows[window];
    const Index guard = Index{1} << width;
    indexed.low += to_word(guard + origin) << shift;
    indexed.high += to_word(guard + origin - extent) << shift;
    indexed.guards |= to_word(guard) << shift;
    shifts.push_back(shift);
    shift += width + 1;
  }
  return shifts;
}

void encode_digits(int stream, const StreamSource& source, const MoveLoopSelector& movers, device::Indexed& indexed,
                   std::vector<device::StridedDim>& digits) {
  const std::vector<int> shifts = encode_windows(source.view, indexed);
  indexed.period = static_cast<std::uint8_t>(movers.get_period());
  for (int level = 0; level < 3; ++level) {
    const Axis& axis = source.get_digits(stream, movers.get_axes()[level]);
    indexed.axis[level] = static_cast<std::uint8_t>(movers.get_axes()[level]);
    indexed.digit_count[level] = static_cast<std::uint8_t>(axis.size());
    for (const auto& digit : std::views::reverse(axis)) {
      digits.push_back({to_word(digit.size), compute_reciprocal(digit.size),
                        static_cast<std::int32_t>(digit.stride * source.element_bytes),
                        digit.window < 0 ? 0 : to_word(digit.step) << shifts[digit.window]});
    }
  }
}

device::Stream encode_stream(const Target& target, const StepPlan& plan, int index,
                             std::vector<device::StridedDim>& digits) {
  const StreamSource& source = *plan.product->sources[index];
  const Route& route = plan.layout.routes[index];
  const auto buffer = [&](Index offset) { return target.buffers + to_word(offset); };
  const Address tensor = target.tensors[source.tensor];
  const Address origin = to_word(source.view.offset * source.element_bytes);

  device::Stream stream{};
  stream.tensor =
      encode_strides(route.move == Move::indexed ? tensor : tensor + origin, source.strides.value_or(Extents{}));
  stream.element_bytes = static_cast<std::uint8_t>(source.element_bytes);
  stream.changes = static_cast<std::uint8_t>(route.changes);
  stream.repeats = static_cast<std::uint8_t>(route.repeats);
  if (route.staged) {
    stream.staged = encode_form(buffer(route.staged_offset), *route.staged);
    stream.slot_bytes = to_word(route.slot_bytes);
    stream.ring_end = buffer(route.staged_offset + route.slots * route.slot_bytes);
  }
  if (route.move == Move::none) return stream;

  stream.move = static_cast<std::uint8_t>(route.move);
  stream.activity = static_cast<std::uint8_t>(route.activity);
  stream.moved = encode_form(buffer(route.moved_offset), route.moved);
  const MoveLoopSelector movers(target, index, source, route, plan.layout.tiling.tile);
  stream.movers = movers.split().encode();
  if (route.move != Move::indexed) return stream;

  if (route.resident_offset) {
    stream.resident_l2 = tensor;
    stream.resident_l1 = buffer(*route.resident_offset);
    stream.resident_bytes = to_word(source.tensor_bytes);
  }
  stream.indexed.address = (route.resident_offset ? stream.resident_l1 : tensor) + origin;
  stream.indexed.digits = target.descriptor + to_word(compute_descriptor_bytes(digits.size()));
  stream.indexed.index_table = buffer(route.index_table_offset);
  encode_digits(index, source, movers, stream.indexed, digits);
  return stream;
}

Descriptor describe_step(const Target& target, const StepPlan& plan) {
  const Tiling& tiling = plan.layout.tiling;
  Descriptor descriptor;
  device::Step& step = descriptor.step;
  for (int axis = 0; axis < AXES; ++axis) {
    step.size[axis] = to_word(plan.product->size[axis]);
    step.tile[axis] = to_word(tiling.tile[axis]);
    step.order[axis] = static_cast<std::uint8_t>(tiling.get_loop_order()[axis]);
  }
  step.kind = plan.product->update_scale ? device::STEP_UPDATE : device::STEP_PRODUCT;
  step.cores = static_cast<std::uint8_t>(target.cluster.cores);
  step.overlapped = tiling.overlapped ? 1 : 0;
  step.wait_activity = target.placement == MemoryLevel::l2 ? device::ACTIVITY_DMA : device::ACTIVITY_CONTROL;
  for (int index = 0; index < STREAMS; ++index) {
    if (!plan.product->sources[index]) continue;
    step.streams[index] = encode_stream(target, plan, index, descriptor.digits);
    if (index != STREAM_C && plan.layout.routes[index].move != Move::none) step.moves_inputs = 1;
  }
  plan.kernel->describe(step, tiling.tile, plan.layout.is_k_cut(),
                        target.buffers + to_word(plan.layout.scratch_offset));
  return descriptor;
}

}  // namespace

device::Strided encode_strides(Address address, const Extents& strides) {
  device::Strided strided{.address = address};
  for (int axis = 0; axis < AXES; ++axis) strided.stride[axis] = static_cast<std::int32_t>(strides[axis]);
  return strided;
}

std::vector<Descriptor> describe_steps(const Target& target, std::span<const StepPlan> steps) {
  std::vector<Descriptor> descriptors;
  for (const StepPlan& plan : steps) {
    Descriptor next = describe_step(target, plan);
    if (!descriptors.empty()) {
      descriptors.back().step.next = target.descriptors.at(descriptors.size());
      descriptors.back().step.next_bytes = to_word(compute_descriptor_bytes(next.digits.size()));
    }
    descriptors.push_back(std::move(next));
  }
  return descriptors;
}

}  // namespace tilebench::pulp
