#include "models/engine/factory.hpp"

#include "models/engine/fast_engine.hpp"
#include "models/engine/rtl_engine.hpp"

namespace tilebench::engine {

Geometry get_geometry(const pulp::ClusterConfig& config) {
  return {config.engine.rows, config.engine.cols, config.engine.ports};
}

std::unique_ptr<pulp::Accelerator> make_engine(const pulp::ClusterConfig& config, const EngineOptions& options) {
  if (!options.uses_rtl) return make_fast_engine(get_geometry(config));
  const RtlSources sources = options.rtl_directory.empty() ? get_built_in_rtl() : read_rtl(options.rtl_directory);
  const RtlDesign design(sources, get_geometry(config), options.waveform_path.empty() ? Probe::none : Probe::waveform);
  return design.instantiate(1, options.waveform_path);
}

}  // namespace tilebench::engine
