// Planning a dense workload for the cores of a PULP cluster.
#pragma once

#include "kernels/pulp/dense/tiled_plan.hpp"

namespace tilebench::pulp {

/// For one of list_core_strategies(), or a plan. `cluster` is the request's hardware.
std::shared_ptr<const TiledPlan> plan_on_cores(const PlanRequest& request, const ClusterConfig& cluster);

/// Like plan_on_cores, for a target whose program and tensors are already allocated.
std::shared_ptr<const TiledPlan> plan_on_target(const PlanRequest& request, Target target);

/// The plan of an update step, which is the same for all planners that use the tiler.
StepPlan plan_update(const Target& target, const std::shared_ptr<const TilerStep>& product);

}  // namespace tilebench::pulp
