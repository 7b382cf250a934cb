// A partition as text that a user can write:
//
//   m 4                # parts of the batch
//   n 0:128 256:300    # one part of the outputs, as half-open ranges
//   n 128:256
//   k 0:64             # likewise the inputs; without such lines they are one part
#pragma once

#include "kernels/ipu_sparse/partition.hpp"
#include "kernels/tensor/regions.hpp"

namespace tilebench::ipu::sparse {

/// Each output and input must be in one part, and ranges hold whole blocks. `name` is used in error messages.
Partition parse_mapping(std::string_view contents, const std::string& name, const SparseProblem& problem);
/// `partition` must not use bands.
std::string format_mapping(const Partition& partition, const SparseProblem& problem);

/// The features at `positions` of an axis partition, in partition order.
Regions list_features(const AxisPartition& cut, Interval positions, Index edge, Index features);

}  // namespace tilebench::ipu::sparse
