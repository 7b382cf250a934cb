// The engine that a cluster's configuration and a run's options request.
#pragma once

#include <memory>

#include "models/engine/job.hpp"
#include "models/engine/options.hpp"
#include "models/pulp/accelerator.hpp"

namespace tilebench::engine {

Geometry get_geometry(const pulp::ClusterConfig& config);

/// Verilates the RTL if `options` select it. Throws InputError if sources are missing or do not compile.
std::unique_ptr<pulp::Accelerator> make_engine(const pulp::ClusterConfig& config, const EngineOptions& options);

}  // namespace tilebench::engine
