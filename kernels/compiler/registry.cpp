#include "kernels/compiler/registry.hpp"

#include "models/base/text.hpp"
#include "models/platform/platform.hpp"

namespace tilebench {

const Backend& Registry::get_backend(const Hardware& hardware) const {
  std::vector<std::string> families;
  for (const Backend& backend : backends_) {
    if (backend.family == hardware.family) return backend;
    families.push_back(backend.family);
  }
  throw InputError(std::format("{}: {}", hardware.name, format_unknown_name("family", hardware.family, families)));
}

std::vector<ParameterInfo> Registry::resolve_parameters(const Hardware& hardware) const {
  const Backend& backend = get_backend(hardware);
  std::vector<std::string> events;
  for (const CounterInfo& counter : backend.counters) events.emplace_back(counter.name);
  for (const std::string& type : compute_type_names()) events.push_back("macs." + type);
  hardware.energy.require_known("energy event", events);
  return backend.resolve_parameters(hardware);
}

std::unique_ptr<Platform> Registry::build_platform(std::span<const Hardware> chips) const {
  auto platform = std::make_unique<Platform>();
  for (const Hardware& hardware : chips) get_backend(hardware).add_chip(*platform, hardware);
  return platform;
}

}  // namespace tilebench
