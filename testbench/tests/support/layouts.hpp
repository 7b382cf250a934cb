#pragma once

#include <ranges>
#include "kernels/compiler/plan.hpp"
#include "support/test.hpp"

namespace tilebench::test {

/// Each element of each tensor is stored on exactly one tile, and the scratch memory is within the plan's peak.
inline void require_complete_layouts(const Workload& workload, const Plan& plan) {
  const MemoryRequirements requirements = plan.compute_memory_requirements();
  REQUIRE(requirements.layouts.size() == workload.tensors.size());
  for (const auto& [tensor, layout] : std::views::zip(workload.tensors, requirements.layouts)) {
    INFO(tensor.name);
    REQUIRE(compute_coverage(layout.mapping, count_elements(tensor.shape)).is_exact());
  }
  REQUIRE(requirements.scratch_bytes >= 0);
  REQUIRE(requirements.scratch_bytes < plan.estimate().peak_bytes);
}

}  // namespace tilebench::test
