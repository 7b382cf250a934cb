#pragma once

#include <filesystem>

namespace tilebench::engine {

/// Selects the implementation of the engine that a simulation uses.
struct EngineOptions {
  bool uses_rtl = false;                  ///< Verilated RTL rather than the fast model.
  std::filesystem::path rtl_directory{};  ///< Empty for the built-in sources.
  std::filesystem::path waveform_path{};  ///< A VCD file to write; empty for none.

  bool operator==(const EngineOptions&) const = default;
};

}  // namespace tilebench::engine
