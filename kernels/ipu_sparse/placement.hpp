// One pattern under one partition: the assignment of blocks to tiles, and its encoding.
#pragma once

#include <functional>
#include <map>

#include "kernels/compiler/timing.hpp"
#include "kernels/ipu_sparse/buckets.hpp"
#include "kernels/tensor/sparse_matrix.hpp"
#include "models/ipu/config.hpp"

namespace tilebench::ipu::sparse {

/// True if 16-bit meta-info can address buffers of so many rows and columns.
bool is_addressable(const SparseProblem& problem, Index rows, Index columns, Index batch);

class PatternPlacement {
 public:
  /// `size` is that of a dynamic plan's buckets, or unset to fit them to the pattern. Throws Infeasible.
  PatternPlacement(const Config& config, SparseProblem problem, Partition partition, BlockPattern pattern,
                   std::optional<BucketSize> size);

  const SparseProblem& get_problem() const { return problem_; }
  const Partition& get_partition() const { return partition_; }
  const PartitionGrid& get_grid() const { return partition_.grid; }
  const BlockPattern& get_pattern() const { return pattern_; }
  const std::vector<Cell>& get_cells() const { return cells_; }
  const Encoding& get_encoding() const { return encoding_; }
  Index get_header() const { return header_; }

  Index get_tile_count() const { return std::ssize(cells_) * get_grid().m; }
  /// Adjacent tiles differ in their row part, so that both tiles of a pair receive the same inputs.
  int get_tile(Index cell, Index batch_part) const;
  /// The number of value slots of a bucket, used or not.
  Index get_slot_count(Index bucket) const;
  /// The meta-info capacity of a bucket in bytes.
  Index get_meta_bytes(Index bucket) const;

  Index count_spill_steps() const;
  CounterValues compute_counters() const;

  /// The values of each bucket in its own order, with zeros in the unused slots.
  std::vector<Tensor> pack(const Tensor& values) const;
  /// The reverse, into one value for each entry of the pattern.
  void unpack(const std::vector<Tensor>& buckets, Tensor& values) const;
  /// The matrix that the meta-info and these values describe, read without the host's knowledge of the pattern.
  SparseMatrix decode(const std::vector<Tensor>& buckets) const;

  /// Calls visit(bucket, element in the bucket, entry of the pattern, count) for each run of consecutive values.
  void visit_runs(const std::function<void(std::size_t, Index, Index, Index)>& visit) const;

 private:
  template <class Copy>
  void for_each_run(const Copy& copy) const;

  SparseProblem problem_;
  Partition partition_;
  BlockPattern pattern_;
  Index header_;
  std::vector<Cell> cells_;
  Encoding encoding_;
};

}  // namespace tilebench::ipu::sparse
