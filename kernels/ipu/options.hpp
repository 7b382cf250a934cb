// Code common to all IPU planners: the check for supported types, and the common part of a plan's summary.
#pragma once

#include "kernels/compiler/plan.hpp"
#include "models/ipu/config.hpp"
#include "models/numerics/rounding.hpp"

namespace tilebench::ipu {

/// The workload's partials type, or by default the widest that its input type allows.
DType get_partials(const Workload& workload);
/// Why the chip has no AMP mode for the workload's types, or nothing.
std::optional<std::string> check_type_support(const Hardware& hardware, const Workload& workload);

/// Sets all fields except `text` and `alternatives`.
PlanSummary make_common_summary(const Config& config, const Workload& workload, const IpuOptions& options);

}  // namespace tilebench::ipu
