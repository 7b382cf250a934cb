
#include <algorithm>

#include "sim/hardware/hardware_file.hpp"
#include "sim/hardware/machine_spec.hpp"

namespace tilebench {

MachineSpec::MachineSpec(const Registry& backends, const std::string& name_or_file, const Settings& changes)
    : registry(&backends), source_name(name_or_file), hardware(load_hardware(name_or_file)) {
  *this = with_overrides(changes);
}

MachineSpec MachineSpec::with_overrides(const Settings& changes) const {
  MachineSpec changed = *this;
  changed.overrides.override_with(changes);
  apply_overrides(changed.hardware, changes);
  for (const ParameterInfo& parameter : registry->resolve_parameters(changed.hardware))
    changed.parameters[parameter.key] = parameter.value;
  return changed;
}

std::vector<MachineSpec> load_machines(const Registry& registry, const std::vector<std::string>& names,
                                       const Settings& changes) {
  if (names.empty()) throw InputError("no hardware is named; give --hardware NAME, one of `tilebench list hardware`");
  std::vector<MachineSpec> plain;
  for (const std::string& name : names) {
    if (!std::ranges::contains(plain, name, &MachineSpec::source_name)) plain.emplace_back(registry, name);
  }
  std::vector<MachineSpec> machines;
  for (const MachineSpec& machine : plain) {
    Settings own = changes;
    for (const auto& entry : changes.get_entries()) {
      const auto has_key = [&](const MachineSpec& other) { return other.parameters.contains(entry.first); };
      if (!has_key(machine) && std::ranges::any_of(plain, has_key)) own.erase(entry.first);
    }
    Hardware& hardware = machines.emplace_back(machine.with_overrides(own)).hardware;
    const auto same_name_count =
        std::ranges::count(plain, hardware.name, [](const MachineSpec& other) { return other.hardware.name; });
    if (same_name_count > 1) hardware.name = machine.source_name;
  }
  return machines;
}

}  // namespace tilebench
