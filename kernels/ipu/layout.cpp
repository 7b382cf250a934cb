#include "kernels/ipu/layout.hpp"

#include <algorithm>
#include <bit>

#include "models/base/random.hpp"

namespace tilebench::ipu {
namespace {

bool intersects(const Box& left, const Box& right) {
  for (int axis = 2; axis >= 0; --axis) {
    if (left[axis].end <= right[axis].begin || right[axis].end <= left[axis].begin) return false;
  }
  return true;
}

Box compute_bounding_box(const Box& left, const Box& right) {
  if (right[0].empty()) return left;
  Box both;
  for (int axis = 0; axis < 3; ++axis)
    both[axis] = {std::min(left[axis].begin, right[axis].begin), std::max(left[axis].end, right[axis].end)};
  return both;
}

}  // namespace

Box intersect_boxes(const Box& left, const Box& right) {
  return {intersect(left[0], right[0]), intersect(left[1], right[1]), intersect(left[2], right[2])};
}

void for_each_part(const Box& box, Interval elements, const std::function<void(const Box&, Index)>& visit) {
  const std::array<Index, 3> weights{box[1].size() * box[2].size(), box[2].size(), 1};
  for (Index at = elements.begin; at < elements.end;) {
    Box part = box;
    for (int axis = 0;; ++axis) {
      const Index first = box[axis].begin + at / weights[axis] % box[axis].size();
      const Index whole =
          at % weights[axis] == 0 ? std::min((elements.end - at) / weights[axis], box[axis].end - first) : 0;
      part[axis] = {first, first + std::max<Index>(whole, 1)};
      if (whole > 0) break;
    }
    visit(part, at - elements.begin);
    at += compute_volume(part);
  }
}

Layout::Layout(std::vector<ShardedBlock> sharded_blocks)
    : sharded_blocks_(std::move(sharded_blocks)), bounds_(2 * std::bit_ceil(sharded_blocks_.size())) {
  std::ranges::sort(sharded_blocks_, {}, &ShardedBlock::box);
  const std::size_t leaves = bounds_.size() / 2;
  for (std::size_t sharded_block = 0; sharded_block < sharded_blocks_.size(); ++sharded_block)
    bounds_[leaves + sharded_block] = sharded_blocks_[sharded_block].box;
  for (std::size_t node = leaves - 1; node > 0; --node)
    bounds_[node] = compute_bounding_box(bounds_[2 * node], bounds_[2 * node + 1]);
}

void Layout::for_each_intersecting(const Box& box, const std::function<void(const ShardedBlock&)>& visit) const {
  const std::size_t leaves = bounds_.size() / 2;
  for (std::size_t node = 1; node != 0;) {
    if (intersects(bounds_[node], box)) {
      if (node < leaves) {
        node *= 2;
        continue;
      }
      visit(sharded_blocks_[node - leaves]);
    }
    node >>= std::countr_one(node);
    if (node != 0) ++node;
  }
}

const ShardedBlock* Layout::find(const Box& box) const {
  const auto sharded_block = std::ranges::lower_bound(sharded_blocks_, box, {}, &ShardedBlock::box);
  return sharded_block != sharded_blocks_.end() && sharded_block->box == box ? &*sharded_block : nullptr;
}

int& PieceSet::find_entry(const Box& box) {
  for (std::size_t probe = mix_bits((box[0].begin << 42) + (box[1].begin << 21) + box[2].begin);; ++probe) {
    int& entry = index_[probe & (index_.size() - 1)];
    if (entry < 0 || pieces_[entry].box == box) return entry;
  }
}

PieceSet::PieceReference PieceSet::add(const Box& box, int tile) {
  if (2 * pieces_.size() >= index_.size()) {
    index_.assign(4 * index_.size(), -1);
    for (int piece = 0; piece < std::ssize(pieces_); ++piece) find_entry(pieces_[piece].box) = piece;
  }
  int& piece = find_entry(box);
  if (piece < 0) {
    piece = static_cast<int>(pieces_.size());
    pieces_.push_back({box, {}});
    is_sorted_.push_back(true);
  }
  std::vector<int>& tiles = pieces_[piece].tiles;
  auto found = is_sorted_[piece] ? std::ranges::lower_bound(tiles, tile) : std::ranges::find(tiles, tile);
  if (found != tiles.end() && *found != tile) {
    is_sorted_[piece] = false;
    found = tiles.end();
  }
  const auto slot = found - tiles.begin();
  if (found == tiles.end()) tiles.push_back(tile);
  return {piece, static_cast<int>(slot)};
}

Index PieceSet::compute_total_volume() const {
  Index total = 0;
  for (const Piece& piece : pieces_) total += compute_volume(piece.box);
  return total;
}

}  // namespace tilebench::ipu
