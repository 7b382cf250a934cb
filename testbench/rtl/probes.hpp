// Running cases on builds of the RTL that record something: a waveform, or the lines that ran.
#pragma once

#include "models/engine/rtl_engine.hpp"
#include "testbench/rtl/scoreboard.hpp"

namespace tilebench::engine {

/// Compares the fast model with `design`, which must outlive the result.
CosimConfig compare_with_model(const RtlDesign& design, const Geometry& geometry, bool lockstep);

/// Writes a VCD file of every signal. A build for waveforms lays out its random initial state differently, so for a
/// case that `fails`, other seeds of that state are tried until it fails there too.
void write_waveform(const RtlSources& sources, const Geometry& geometry, bool lockstep, const Case& test, bool fails,
                    const std::filesystem::path& file);

struct LineCoverage {
  Index points = 0;                 ///< Blocks and branches, each counted once however many instances have it.
  std::vector<std::string> missed;  ///< The uncovered lines, as FILE:LINE.

  double compute_percent() const;
};

LineCoverage measure_line_coverage(const RtlSources& sources, const Geometry& geometry, const std::vector<Case>& cases);

}  // namespace tilebench::engine
