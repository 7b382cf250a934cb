#pragma once

#include "kernels/compiler/registry.hpp"

namespace tilebench {

/// A hardware description whose parameters have been validated.
struct MachineSpec {
  /// `backends` must outlive the machine.
  MachineSpec(const Registry& backends, const std::string& name_or_file, const Settings& changes = {});
  /// A copy with more overrides applied. The file is not read again.
  MachineSpec with_overrides(const Settings& changes) const;

  const Registry* registry;
  std::string source_name;  ///< The preset name or path that the user wrote.
  Settings overrides;
  Hardware hardware;
  std::map<std::string, std::string> parameters;  ///< All parameters, with defaults applied.
};

/// Applies each of `changes` to the machines that have its key. A key that no machine has is an InputError.
std::vector<MachineSpec> load_machines(const Registry& registry, const std::vector<std::string>& names,
                                       const Settings& changes);

}  // namespace tilebench
