// Runs the model and the RTL side by side on one case, against the reference.
#pragma once

#include <functional>
#include <memory>

#include "testbench/rtl/bench.hpp"

namespace tilebench::engine {

/// Returns a new engine, whose initial state comes from the seed.
using EngineMaker = std::function<std::unique_ptr<pulp::Accelerator>(std::uint64_t seed)>;

struct CosimConfig {
  Geometry geometry;
  EngineMaker model;
  EngineMaker rtl;
  /// The two must make the same requests in the same cycles. Otherwise the contract and the values are enough.
  bool lockstep = true;
};

struct CosimMismatch {
  std::string kind;         ///< The kind of a Violation, or "timing".
  std::string odd_one_out;  ///< "rtl", "model" or "reference"; "unknown" if no two agree.
  Cycles cycle = 0;
  std::string message;
};

struct EngineOutcome {
  std::optional<CosimMismatch> mismatch;
  Cycles model_cycles = 0, rtl_cycles = 0;
  BusEvents bus;  ///< The events observed at the RTL's ports.
};

EngineOutcome run_case(const CosimConfig& cosim_config, const Case& test, const TestVector& test_vector);

}  // namespace tilebench::engine
