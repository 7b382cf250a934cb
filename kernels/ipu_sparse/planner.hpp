// The planner of sparse workloads.
#pragma once

#include "kernels/compiler/registry.hpp"

namespace tilebench::ipu::sparse {

Planner make_planner();

}  // namespace tilebench::ipu::sparse
