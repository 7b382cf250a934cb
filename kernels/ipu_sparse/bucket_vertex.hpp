// The sparse vertex. It learns the pattern only by decoding the meta-info in its own tile's memory.
#pragma once

#include "kernels/ipu_sparse/meta_info.hpp"
#include "models/ipu/program.hpp"

namespace tilebench::ipu::sparse {

/// Row-major [count * edge][batch].
struct LineBuffer {
  Address address = 0;
  Index count = 0;
};

struct BucketBuffers {
  Address meta = 0;
  Address values = 0;  ///< Weights, with blocks transposed for the input gradient; or the weight gradient's partials.
  Index words = 0;
  Index count = 1;
  Index stride = 0;  ///< The distance in bytes between consecutive buckets.
};

/// Adds the products of the sub-groups that have the cell's id to the partials: to `rows` in the forward pass, to
/// `columns` in the input gradient, and to the buckets' values in the weight gradient.
struct BucketProduct final : Vertex {
  VertexVariant kernel;
  Index id = 0;
  Index header = 0;
  BucketBuffers buckets;
  LineBuffer rows;
  LineBuffer columns;
  bool is_first_step = false;  ///< Dense partials start from zero.
  Cycles bucket_estimate = 0;  ///< The host's estimate of the cycles for the buckets that this vertex will process.

  Cycles estimate_cycles(const Config& config) const override {
    return compute_overhead_cycles(config) + bucket_estimate;
  }
  Cycles measure_cycles(const Tile& tile, const Config& config) const override;
  void compute(Tile& tile) const override;

 private:
  Cycles compute_overhead_cycles(const Config& config) const;
  SubgroupReader make_reader(const Tile& tile, Index bucket) const;
};

}  // namespace tilebench::ipu::sparse
