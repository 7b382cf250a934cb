// The strategy kernel=FILE.c: a user's matmul computes the tiles that the built-in tiler loads.
#pragma once

#include "kernels/pulp/dense/tiled_plan.hpp"

namespace tilebench::pulp {

/// Compiles the strategy's file. Throws InputError if that fails, and SimulationFault if a trial run of it does.
std::shared_ptr<const TiledPlan> plan_user_kernel(const PlanRequest& request, const ClusterConfig& cluster);

}  // namespace tilebench::pulp
