// The mapping of the elements of a stack of matrices to tiles.
#pragma once

#include <functional>

#include "kernels/ipu/reduction.hpp"

namespace tilebench::ipu {

/// Groups, rows and columns.
using Box = std::array<Interval, 3>;

inline Index compute_volume(const Box& box) { return box[0].size() * box[1].size() * box[2].size(); }
inline Box transpose(const Box& box) { return {box[0], box[2], box[1]}; }
Box intersect_boxes(const Box& left, const Box& right);

/// A box in row-major order, divided into shards.
struct ShardedBlock {
  Box box;
  ShardList shards;
};

/// Calls visit(tile, left address, right address, element count) for two shard lists with the same tile mapping.
template <class Visit>
void for_each_pair(const ShardList& left, const ShardList& right, Visit visit) {
  for (std::size_t i = 0; i < left.size(); ++i)
    visit(left[i].location.tile, left[i].location.address, right[i].location.address, left[i].elements.size());
}

/// Calls visit(part, offset) for the few boxes that make up some consecutive elements of a row-major box.
/// `offset` counts elements from the first of them.
void for_each_part(const Box& box, Interval elements, const std::function<void(const Box&, Index)>& visit);

/// Disjoint sharded blocks, with a spatial index to find those that intersect a box.
class Layout {
 public:
  explicit Layout(std::vector<ShardedBlock> sharded_blocks);

  /// Sorted by box.
  const std::vector<ShardedBlock>& get_sharded_blocks() const { return sharded_blocks_; }
  void for_each_intersecting(const Box& box, const std::function<void(const ShardedBlock&)>& visit) const;
  /// Returns the block with exactly this box, or null.
  const ShardedBlock* find(const Box& box) const;

 private:
  std::vector<ShardedBlock> sharded_blocks_;
  std::vector<Box> bounds_;  ///< Bounding boxes, as an implicit binary tree whose leaves are the blocks.
};

/// A box of an operand, and the tiles that work on it.
struct Piece {
  Box box;
  std::vector<int> tiles;

  bool operator==(const Piece&) const = default;
};

/// Collects the distinct boxes that tiles work on, in order of first insertion.
class PieceSet {
 public:
  struct PieceReference {
    int piece = 0;
    int slot = 0;  ///< An index into Piece::tiles.
  };

  PieceReference add(const Box& box, int tile);
  const std::vector<Piece>& get_pieces() const { return pieces_; }
  Index compute_total_volume() const;

 private:
  /// The box's entry in index_, or the empty one that it would take.
  int& find_entry(const Box& box);

  std::vector<Piece> pieces_;
  std::vector<bool> is_sorted_;  ///< True if the piece's tiles were added in ascending order, as a grid adds them.
  /// A hash table with open addressing, which avoids an allocation per box. -1 marks an empty slot.
  std::vector<int> index_ = std::vector<int>(64, -1);
};

}  // namespace tilebench::ipu
