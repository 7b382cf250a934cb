// From an engine's sources to a shared object, by Verilator and the C++ compiler ($CXX, or else c++).
#pragma once

#include <cstdint>

#include "models/verilator/sources.hpp"

namespace tilebench::engine {

/// The instrumentation of a build, which slows the simulation.
enum class Probe : std::uint8_t { none, waveform, line_coverage };

struct RtlBuild {
  const RtlSources& sources;
  int rows;
  int cols;
  int ports;
  Probe probe = Probe::none;
};

/// tilebench/rtl in $XDG_CACHE_HOME, or else in ~/.cache.
std::filesystem::path get_rtl_cache_directory();

/// The path of the shared object, which is named by a hash of all that goes into it and made only if it is not in the
/// cache. It exports the EngineBridge `tilebench_engine_bridge`. An InputError quotes a tool that fails.
std::filesystem::path verilate(const RtlBuild& build, const std::filesystem::path& cache);

}  // namespace tilebench::engine
