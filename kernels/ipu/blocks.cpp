#include "kernels/ipu/blocks.hpp"

#include <algorithm>

namespace tilebench::ipu {
namespace {

/// A nest whose loops also move the coordinates of a view's windows.
struct WindowedNest {
  struct NestLoop : Nest::NestLoop {
    int window = -1;
    Index step = 0;
  };

  Index from = 0;
  Index to = 0;
  std::array<Index, MatrixView::max_windows> coordinates{};
  boost::container::small_vector<NestLoop, 8> loops{};

  void advance(const NestLoop& loop, Index steps) {
    from += steps * loop.from;
    to += steps * loop.to;
    if (loop.window >= 0) coordinates.at(loop.window) += steps * loop.step;
  }
};

class NestFinder {
 public:
  NestFinder(const MatrixView& view, const Box& box, const std::function<void(Nest)>& visit)
      : view_(view), box_(box), visit_(visit) {}

  /// Covers the box's range on this axis, and on those after it, with whole runs of digits.
  void cover_interval(const WindowedNest& outer, int axis) const {
    if (axis == 3) return clip_to_window(outer, 0);
    const Axis& digits = *std::array{&view_.group, &view_.row, &view_.column}[axis];
    const Index to_stride = axis == 0 ? box_[1].size() * box_[2].size() : (axis == 1 ? box_[2].size() : 1);
    for (Index at = box_[axis].begin; at < box_[axis].end;) {
      WindowedNest nest = outer;
      nest.to += (at - box_[axis].begin) * to_stride;
      Index weight = 1;
      Index covered = 1;
      for (const StridedDim& digit : std::ranges::subrange(digits.rbegin(), digits.rend())) {
        const Index value = at / weight % digit.size;
        WindowedNest::NestLoop loop{{1, digit.stride, 0}, digit.window, digit.step};
        nest.advance(loop, value);
        if (covered == weight && at % weight == 0) {
          loop.count = std::clamp<Index>((box_[axis].end - at) / weight, 1, digit.size - value);
          loop.to = weight * to_stride;
          covered *= loop.count;
          if (loop.count > 1) nest.loops.push_back(loop);
        }
        weight *= digit.size;
      }
      cover_interval(nest, axis + 1);
      at += covered;
    }
  }

 private:
  /// Removes the padding of `window` and all later windows, by clamping the longest loop that indexes the window.
  void clip_to_window(WindowedNest nest, int window) const {
    if (window == std::ssize(view_.windows))
      return visit_({nest.from, nest.to, {nest.loops.begin(), nest.loops.end()}});
    const Index extent = view_.windows[window].extent;
    Index min = nest.coordinates[window];
    Index max = min;
    WindowedNest::NestLoop* shortest = nullptr;
    for (auto& loop : nest.loops) {
      if (loop.window != window || loop.count == 1) continue;
      (loop.step < 0 ? min : max) += (loop.count - 1) * loop.step;
      if (shortest == nullptr || loop.count < shortest->count) shortest = &loop;
    }
    if (min >= 0 && max < extent) return clip_to_window(nest, window + 1);
    if (max < 0 || min >= extent) return;

    if (max - min > (shortest->count - 1) * std::abs(shortest->step)) {
      for (Index left = std::exchange(shortest->count, 1); left > 0; --left, nest.advance(*shortest, 1))
        clip_to_window(nest, window);
      return;
    }
    const Index step = std::abs(shortest->step);
    const Index below = ceil_div(std::max<Index>(-min, 0), step);
    const Index above = ceil_div(std::max<Index>(max - extent + 1, 0), step);
    nest.advance(*shortest, shortest->step > 0 ? below : above);
    shortest->count -= below + above;
    if (shortest->count > 0) clip_to_window(nest, window + 1);
  }

  const MatrixView& view_;
  const Box& box_;
  const std::function<void(Nest)>& visit_;
};

/// Makes source strides positive, sorts the loops by decreasing stride, and merges loops where possible.
void normalize_nest(Nest& nest) {
  for (Nest::NestLoop& loop : nest.loops) {
    if (loop.from >= 0) continue;
    nest.from += (loop.count - 1) * loop.from;
    nest.to += (loop.count - 1) * loop.to;
    loop = {loop.count, -loop.from, -loop.to};
  }
  const auto is_wider = [](const Nest::NestLoop& left, const Nest::NestLoop& right) {
    return std::pair(left.from, left.to) > std::pair(right.from, right.to);
  };
  std::ranges::sort(nest.loops, is_wider);
  std::size_t kept = 0;
  for (Nest::NestLoop loop : nest.loops) {
    if (loop.count == 1) continue;
    if (kept > 0 && nest.loops[kept - 1].from == loop.count * loop.from &&
        nest.loops[kept - 1].to == loop.count * loop.to)
      loop.count *= nest.loops[--kept].count;
    nest.loops[kept++] = loop;
  }
  nest.loops.resize(kept);
  if (kept == 0) nest.loops.push_back({1, 1, 1});
}

class BlockFinder {
 public:
  BlockFinder(const ShardList& source, Index element_bytes, const BlockSink& sink)
      : source_(source), bytes_(element_bytes), sink_(sink) {}

  void split(std::span<const Nest::NestLoop> loops, Index from, Index to) {
    const Nest::NestLoop& loop = loops.front();
    const auto inner = loops.subspan(1);
    Index reach = 0;
    for (const Nest::NestLoop& each : inner) reach += (each.count - 1) * each.from;
    for (Index done = 0; done < loop.count;) {
      const Index start = from + done * loop.from;
      const Shard& shard = find_shard(start);
      const Index room = shard.elements.end - 1 - reach - start;
      if (room < 0) {
        split(inner, start, to + done++ * loop.to);
        continue;
      }
      const Index count = (loop.count - done - 1) * loop.from <= room ? loop.count - done : room / loop.from + 1;
      emit({count, loop.from, loop.to}, inner, shard.location + (start - shard.elements.begin) * bytes_,
           (to + done * loop.to) * bytes_);
      done += count;
    }
  }

 private:
  const Shard& find_shard(Index element) {
    if (last_ + 1 < source_.size() && source_[last_].elements.end <= element) ++last_;
    if (!source_[last_].elements.contains(element)) {
      last_ = std::ranges::upper_bound(source_, element, {}, [](const Shard& shard) { return shard.elements.end; }) -
              source_.begin();
    }
    return source_.at(last_);
  }

  void emit(Nest::NestLoop outer, std::span<const Nest::NestLoop> inner, Location from, Index to) const {
    StridedBlock block{bytes_};
    std::size_t used = 0;
    const auto take = [&](const Nest::NestLoop& loop) {
      if (used == 0 && block.run_bytes == loop.from * bytes_ && loop.from == loop.to) {
        block.run_bytes *= loop.count;
        return true;
      }
      const auto fits = [](Index value) { return std::in_range<std::int32_t>(value); };
      if (used == block.loops.size() || !fits(loop.count) || !fits(loop.from * bytes_) || !fits(loop.to * bytes_))
        return false;
      block.loops[used++] = {static_cast<std::int32_t>(loop.count), static_cast<std::int32_t>(loop.from * bytes_),
                             static_cast<std::int32_t>(loop.to * bytes_)};
      return true;
    };
    if (std::all_of(inner.rbegin(), inner.rend(), take) && (outer.count == 1 || take(outer)))
      return sink_(from, to, block);
    for (Index i = 0; i < outer.count; ++i) {
      emit(inner.empty() ? Nest::NestLoop{} : inner.front(), inner.subspan(inner.empty() ? 0 : 1),
           from + i * outer.from * bytes_, to + i * outer.to * bytes_);
    }
  }

  const ShardList& source_;
  Index bytes_;
  const BlockSink& sink_;
  std::size_t last_ = 0;
};

}  // namespace

void for_each_nest(const MatrixView& view, const Box& box, const std::function<void(Nest)>& visit) {
  WindowedNest start{view.offset};
  for (std::size_t window = 0; window < view.windows.size(); ++window)
    start.coordinates.at(window) = view.windows[window].origin;
  NestFinder(view, box, visit).cover_interval(start, 0);
}

Nest make_copy_nest(const Box& from, const Box& to, const Box& part) {
  Nest nest;
  nest.loops.resize(3);
  Index from_stride = 1;
  Index to_stride = 1;
  for (int axis = 2; axis >= 0; --axis) {
    nest.from += (part[axis].begin - from[axis].begin) * from_stride;
    nest.to += (part[axis].begin - to[axis].begin) * to_stride;
    nest.loops[axis] = {part[axis].size(), from_stride, to_stride};
    from_stride *= from[axis].size();
    to_stride *= to[axis].size();
  }
  return nest;
}

void for_each_block(Nest nest, const ShardList& source, Index element_bytes, const BlockSink& sink) {
  normalize_nest(nest);
  BlockFinder(source, element_bytes, sink).split({nest.loops.data(), nest.loops.size()}, nest.from, nest.to);
}

}  // namespace tilebench::ipu
