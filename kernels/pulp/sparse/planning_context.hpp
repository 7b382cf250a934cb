// The data common to all sparse passes of a layer: the cluster, the program and the tensor addresses.
#pragma once

#include "kernels/pulp/dense/target.hpp"

namespace tilebench::pulp::sparse {

/// The steps of `workload` that have no sparse operand, if there are any.
std::optional<Workload> extract_dense_steps(Workload workload);

struct PlanningContext {
  /// Throws Infeasible if the tensors do not fit.
  explicit PlanningContext(const PlanRequest& request);

  /// The size of a device::Stage with the parts of all cores.
  Index get_stage_bytes() const;
  /// True if the output type is narrower than the partials.
  bool has_narrow_output() const { return get_element_bytes(get_output_type(workload.type)) < 4; }
  /// Throws Infeasible, naming `what`, if `needed` exceeds the capacity.
  void require_capacity(const ClusterMemory& needed, std::string_view what) const;

  ClusterConfig cluster;
  MemoryLevel placement;
  Workload workload;
  /// The bias gradient, the dense weight gradient and the update, if there are any. The tiler runs them after the
  /// sparse passes, in the same program.
  std::optional<Workload> dense_workload;
  std::shared_ptr<const Image> image;
  std::optional<Target> dense_target;
  Address stage_slots = 0;  ///< Two stages in L1: the one that runs, and the next.
  std::vector<Address> tensors;
  ClusterMemory usage;  ///< The memory that the members above occupy.
};

}  // namespace tilebench::pulp::sparse
