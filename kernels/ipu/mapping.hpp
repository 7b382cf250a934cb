// Mapping files: a partition as a list of regions and tiles, for users to write or edit.
#pragma once

#include "kernels/ipu/placement.hpp"

namespace tilebench::ipu {

std::string mapping_text(const Workload& workload, std::span<const Schedule> schedules);

struct Mapping {
  std::vector<Schedule> schedules;
  std::vector<std::size_t> open_holds;  ///< The steps for which the file does not say which operand is held.
};

/// A mistake, a gap or an overlap throws InputError that begins with `file` and a line.
Mapping parse_mapping(std::string_view text, const std::string& file, const Workload& workload, int tiles);

/// If a step's held operand is unspecified, selects the faster one. Throws Infeasible if the mapping does not fit.
std::shared_ptr<const Plan> plan_mapping(const DenseProblem& problem, Mapping mapping, const std::string& text);

}  // namespace tilebench::ipu
