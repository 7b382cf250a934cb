// The planner of dense workloads.
#pragma once

#include "kernels/compiler/registry.hpp"
#include "kernels/ipu/options.hpp"
#include "kernels/ops/dense.hpp"

namespace tilebench::ipu {

/// The IPU family with its dense planner.
Backend make_backend();

std::shared_ptr<const Plan> plan_dense(const PlanRequest& request);

struct SerialSplits {
  Index groups = 1;
  Index m = 1;
  Index k = 1;
  Index n = 1;
};

/// The serial splits that PopLibs uses for one matmul to keep its buffers within `memory_proportion` of SRAM.
SerialSplits compute_poplibs_serial_splits(const Config& config, const MatmulShape& shape, DType input, DType partials,
                                           double memory_proportion);

}  // namespace tilebench::ipu
