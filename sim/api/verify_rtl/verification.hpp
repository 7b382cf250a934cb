// All of `verify rtl`: the engine alone against the model and the reference, then in a cluster with the real driver.
#pragma once

#include "sim/api/evaluate.hpp"
#include "testbench/rtl/probes.hpp"
#include "testbench/rtl/regression.hpp"

namespace tilebench::engine {

struct VerifyRequest {
  MachineSpec machine;
  std::string rtl_directory{};  ///< Empty for the built-in sources.
  bool lockstep = true;
  std::uint64_t seed = 1;
  Index cases = 0;
  std::optional<Case> only_case{};
  bool cluster = true;
  bool line_coverage = false;
  std::filesystem::path waveform{};  ///< For the first failure; later ones are numbered. Empty for none.
  bool waveform_if_passed = false;   ///< Writes the waveform of only_case even if it passes.
  int threads = 1;
};

struct Failure {
  CosimMismatch mismatch;
  std::string shape;
  std::string replay;
  std::string waveform{};
};

struct TestRecord {
  std::string suite;  ///< "engine" or "cluster"
  std::string name;
  std::optional<CosimMismatch> mismatch{};
  std::string replay{};
};

struct CycleComparison {
  std::string name;
  Cycles model = 0, rtl = 0;
};

struct Verification {
  Geometry geometry;
  std::vector<TestRecord> tests;
  std::vector<Failure> failures;  ///< The smallest of each kind.
  std::vector<CycleComparison> cycles;
  std::vector<CoveragePoint> coverage;
  std::optional<LineCoverage> line_coverage;
  std::vector<std::string> notes;
};

Verification verify_rtl(const VerifyRequest& request);

/// Runs layers on the whole cluster with each engine, smallest first, until one fails.
void verify_in_cluster(const VerifyRequest& request, Verification& verification);

}  // namespace tilebench::engine
