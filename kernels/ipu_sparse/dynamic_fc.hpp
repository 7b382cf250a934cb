// Dynamic sparsity one step at a time, for programs that prune and regrow: plan once, for a shape and a count of
// non-zeros, then encode any number of patterns and run any pass on them.
#pragma once

#include "kernels/ipu/dense_planner.hpp"
#include "kernels/ipu_sparse/placement.hpp"
#include "kernels/ipu_sparse/search.hpp"
#include "kernels/tensor/tile_mapping.hpp"

namespace tilebench::ipu::sparse {

struct FcParameters {
  MatmulShape shape;
  Index max_nonzeros = 0;  ///< The maximum number of nonzeros in one group.
  Index block = 1;
  DType type = DType::fp32;
  DType partials = DType::fp32;
  bool grad_weights = false;  ///< Plan for the weight gradient too.
  double memory_proportion = poplibs_memory_proportion;
  double bucket_oversize = poplibs_oversize;
};

/// A matrix in a plan's buckets: weights, or their gradient.
struct BucketedMatrix {
  std::shared_ptr<const PatternPlacement> placement;
  std::vector<Tensor> values;  ///< Indexed by bucket.

  SparseMatrix decode() const { return placement->decode(values); }
};

struct PlacedInput {
  Tensor values;
  TileMapping mapping;  ///< The tile mapping of the row-major elements.
};

template <class Value>
struct Timed {
  Value value;
  Timing timing;
};

/// Tensors are [batch, features], or [groups, batch, features]; a wrong shape throws InputError.
class DynamicFc {
 public:
  /// Makes the plan of the strategy poplibs.
  DynamicFc(const Config& config, const FcParameters& parameters);

  const PartitionConfig& get_design() const { return partition_config_; }

  /// Throws Infeasible, saying by how much, if the pattern does not fit the buckets.
  BucketedMatrix create_weights(const SparseMatrix& weights) const;
  PlacedInput create_input(const Tensor& x) const;

  Timed<Tensor> forward(const BucketedMatrix& weights, const PlacedInput& x) const;
  Timed<Tensor> grad_input(const BucketedMatrix& weights, const Tensor& dy) const;
  /// Computes the gradient at the entries of the pattern only, in the layout of `weights`.
  Timed<BucketedMatrix> grad_weights(const BucketedMatrix& weights, const Tensor& dy, const PlacedInput& x) const;
  /// In how many slices, of groups, inputs (k) and outputs (n), the dense weight gradient fits the memory proportion.
  SerialSplits dense_grad_weights_serial_splits() const;

 private:
  Tensor convert_checked(const Tensor& tensor, std::string_view name, Index features) const;
  void require_own(const BucketedMatrix& matrix) const;
  Timed<Tensor> run(const BucketedMatrix& weights, Passes passes, Tensor left, Tensor right) const;
  Tensor unpack_entries(const BucketedMatrix& matrix) const;

  Config config_;
  FcParameters parameters_;
  SparseProblem problem_;
  PartitionConfig partition_config_;
};

/// The key consists of the hardware parameters and all fields of FcParameters.
class DynamicFcCache {
 public:
  const DynamicFc& plan(const Hardware& hardware, const FcParameters& parameters);
  std::size_t size() const { return plans_.size(); }

 private:
  std::map<std::string, DynamicFc> plans_;
};

}  // namespace tilebench::ipu::sparse
