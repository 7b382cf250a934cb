// Dynamic sparsity: each tile owns one bucket of a fixed size. A cell's blocks are divided among its own buckets.
// Blocks that do not fit spill into other buckets, which must then rotate among the tiles until they have passed the
// blocks' cell.
#pragma once

#include "kernels/ipu_sparse/meta_info.hpp"

namespace tilebench::ipu::sparse {

struct BucketSize {
  Index blocks = 0;
  Index words = 0;

  bool operator==(const BucketSize&) const = default;
};

/// Rounds both capacities up to the exchange's transfer unit.
BucketSize align_bucket_size(BucketSize size, const SparseProblem& problem);

/// The rotation of all buckets in one propagation step, in parts from their own tiles.
struct RingOffset {
  Index m = 0;
  Index k = 0;
  Index n = 0;
  bool computes = true;  ///< False where the buckets only pass through.
};

struct Encoding {
  std::vector<Bucket> buckets;  ///< By cell, then batch part; with static sparsity, one for each cell.
  BucketSize size;              ///< Dynamic only.
  std::vector<RingOffset> propagation;
};

/// If no size is given, uses the smallest size at which nothing spills. Throws Infeasible, with the shortfall, if the
/// pattern does not fit.
Encoding fill_buckets(const SparseProblem& problem, const PartitionGrid& grid, const CellPartition& cells, Index header,
                      std::optional<BucketSize> size);

/// The index, in one group's Encoding::buckets, at which `bucket` is after a rotation by the given offset.
Index apply_ring_offset(const PartitionGrid& grid, Index bucket, const RingOffset& stop);

}  // namespace tilebench::ipu::sparse
