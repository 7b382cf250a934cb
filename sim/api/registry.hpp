#pragma once

#include "sim/hardware/machine_spec.hpp"

namespace tilebench {

/// The IPU and PULP backends.
const Registry& get_builtin_registry();

/// Loads a preset or a hardware file, applies `overrides`, and validates the parameters.
inline MachineSpec load_machine(const std::string& name_or_file, const Settings& overrides = {}) {
  return {get_builtin_registry(), name_or_file, overrides};
}

}  // namespace tilebench
