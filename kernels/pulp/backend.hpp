#pragma once

#include "kernels/compiler/registry.hpp"

namespace tilebench::pulp {

/// The PULP family with its planners: for the cores, for the engine, and for sparse layers.
Backend make_backend();

}  // namespace tilebench::pulp
