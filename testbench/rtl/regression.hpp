// Runs many cases, collects their coverage, and shrinks their failures.
#pragma once

#include "testbench/rtl/coverage.hpp"
#include "testbench/rtl/scoreboard.hpp"

namespace tilebench::engine {

struct CaseResult {
  Case test;
  std::optional<CosimMismatch> mismatch;
};

struct RegressionResult {
  std::vector<CaseResult> results;   ///< In case order. The list ends early after several failures.
  std::vector<CaseResult> failures;  ///< The first of each kind, shrunk.
  std::vector<CoveragePoint> coverage;
  Cycles model_cycles = 0, rtl_cycles = 0;  ///< Totals over the cases that passed.
};

/// The result does not depend on `threads`.
RegressionResult run_regression(const CosimConfig& cosim_config, const std::vector<Case>& cases, int threads);

}  // namespace tilebench::engine
