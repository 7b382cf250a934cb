#include "testbench/rtl/regression.hpp"

#include "models/base/parallel.hpp"
#include "testbench/rtl/shrink.hpp"

namespace tilebench::engine {
namespace {

constexpr Index batch_cases = 32;
constexpr Index enough_failures = 8;

CaseResult shrink_failure(const CosimConfig& cosim_config, CaseResult failure) {
  failure.test = shrink(failure.test, [&](const Case& candidate) {
    const std::optional<CosimMismatch> mismatch = run_case(cosim_config, candidate, TestVector(candidate)).mismatch;
    const bool same = mismatch && mismatch->kind == failure.mismatch->kind;
    if (same) failure.mismatch = mismatch;
    return same;
  });
  return failure;
}

}  // namespace

RegressionResult run_regression(const CosimConfig& cosim_config, const std::vector<Case>& cases, int threads) {
  RegressionResult regression;
  FunctionalCoverage coverage(cosim_config.geometry);
  Index failed = 0;
  for (Index first = 0; first < std::ssize(cases) && failed < enough_failures; first += batch_cases) {
    const Index count = std::min(batch_cases, std::ssize(cases) - first);
    std::vector<std::optional<TestVector>> test_vectors(count);
    std::vector<EngineOutcome> outcomes(count);
    parallel_for(count, threads, [&](Index i) {
      outcomes[i] = run_case(cosim_config, cases[first + i], test_vectors[i].emplace(cases[first + i]));
    });
    for (Index i = 0; i < count; ++i) {
      const EngineOutcome& outcome = outcomes[i];
      regression.results.push_back({cases[first + i], outcome.mismatch});
      if (outcome.mismatch) {
        ++failed;
        const auto same_kind = [&](const CaseResult& known) { return known.mismatch->kind == outcome.mismatch->kind; };
        if (std::ranges::none_of(regression.failures, same_kind))
          regression.failures.push_back(shrink_failure(cosim_config, regression.results.back()));
      } else {
        coverage.sample(*test_vectors[i], outcome.bus);
        regression.model_cycles += outcome.model_cycles;
        regression.rtl_cycles += outcome.rtl_cycles;
      }
    }
  }
  regression.coverage = coverage.get_points();
  return regression;
}

}  // namespace tilebench::engine
