// Planning a sparse fully-connected layer for the cores of a PULP cluster.
#pragma once

#include "kernels/compiler/registry.hpp"

namespace tilebench::pulp::sparse {

Planner make_planner();

}  // namespace tilebench::pulp::sparse
