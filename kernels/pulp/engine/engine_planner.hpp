// Plans a dense workload for the matmul engine of a PULP cluster, by the cost model. If the cores share the work, it
// also simulates a few tiles of the top candidates, always on the engine's fast model.
#pragma once

#include "kernels/compiler/plan.hpp"
#include "models/pulp/config.hpp"

namespace tilebench::pulp {

/// Why the engine cannot run this workload, or nothing.
std::optional<std::string> check_engine_support(const ClusterConfig& cluster, const Workload& workload);

/// For auto, engine, engine+cores, or a plan with the key "engine". `cluster` is the request's hardware.
std::shared_ptr<const Plan> plan_on_engine(const PlanRequest& request, const ClusterConfig& cluster);

}  // namespace tilebench::pulp
