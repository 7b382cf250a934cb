#include "models/engine/factory.hpp"
#include "support/test.hpp"
#include "testbench/rtl/probes.hpp"
#include "testbench/rtl/regression.hpp"
#include "testbench/rtl/stimulus.hpp"

namespace tilebench::engine {
namespace {

#if TILEBENCH_RTL

/// Keeps what the tests Verilate out of the user's cache.
struct OwnCache {
  OwnCache() { setenv("XDG_CACHE_HOME", (test::get_build_directory() / "test-cache").c_str(), 1); }
};

RegressionResult run_passing_regression(const Geometry& geometry, const std::vector<Case>& cases) {
  const RtlDesign design(get_built_in_rtl(), geometry);
  RegressionResult regression = run_regression(compare_with_model(design, geometry, true), cases, 2);
  for (const auto& [test, mismatch] : regression.failures) FAIL(to_text(test) << ": " << mismatch->message);
  REQUIRE(regression.results.size() == cases.size());
  return regression;
}

TEST_CASE("RTL, model and reference agree, and every planned point is hit") {
  for (const auto& [name, hits] : run_passing_regression({}, make_cases({}, 2, 400)).coverage) {
    CAPTURE(name);
    CHECK(hits > 0);
  }
}

TEST_CASE("the multiply-add equals the C library's on 10 million random and corner operands") {
  constexpr int side = 256;
  constexpr std::array kinds{ValueDistribution::close,   ValueDistribution::close, ValueDistribution::close,
                             ValueDistribution::special, ValueDistribution::tiny,  ValueDistribution::plain};
  // With k = 1 and fp32 in and out, each element of c is one multiply-add, in full.
  std::vector<Case> cases;
  for (int seed = 0; seed * side * side < 10'000'000; ++seed) {
    cases.push_back({{{.m = side,
                       .n = side,
                       .fp16 = true,
                       .wide_c = true,
                       .wide_d = true,
                       .addend = Addend::matrix,
                       .values = kinds[seed % kinds.size()],
                       .seed = seed}}});
  }
  run_passing_regression({}, cases);
}

TEST_CASE_METHOD(OwnCache, "other geometries are bit-exact at leftover sizes, in the formula's cycles") {
  const Geometry geometry = GENERATE(Geometry{2, 2, 9}, Geometry{4, 4, 9}, Geometry{4, 8, 9});
  std::vector<Case> cases;
  for (const bool fp16 : {false, true})
    for (const int stall : {0, 50}) cases.push_back({.jobs = {{5, 9, 7, fp16}, {1, 1, 1, fp16}}, .stall = stall});
  run_passing_regression(geometry, cases);

  // 12 + loads + 4 k + stores
  for (const auto& [size, cycles] : {std::pair{1, 12 + 2 + 4 + 1}, std::pair{4, 12 + 8 + 16 + 4}}) {
    const Case test{{{size, size, size}}};
    const RegressionResult regression = run_passing_regression(geometry, {test});
    CHECK(regression.rtl_cycles == cycles);
    CHECK(regression.model_cycles == cycles);
    CHECK(estimate_job_cycles(geometry, TestVector(test).jobs[0]) == cycles);
  }
}

TEST_CASE("three times -128 x 127 is -48,768 everywhere") {
  const Case test = parse_case("/shape=1x3x1");
  TestVector test_vector(test);
  const EngineJob& job = test_vector.jobs[0];
  for (std::uint32_t k = 0; k < 3; ++k) {
    test_vector.memory.put(get_a(job).get_address(0, k), 1, 0x80);
    test_vector.memory.put(get_b(job).get_address(k, 0), 1, 127);
  }
  BenchMemory scratch = test_vector.memory;
  test_vector.expected[0] = run_reference(job, scratch);
  CHECK(static_cast<std::int32_t>(test_vector.expected[0].c.at(0)) == -48'768);
  const RtlDesign design(get_built_in_rtl(), {});
  CHECK_FALSE(run_case(compare_with_model(design, {}, true), test, test_vector).mismatch);
}

#else

TEST_CASE("a build without RTL says what is missing") {
  CHECK_THROWS_WITH(make_engine({}, {.uses_rtl = true}), test::ContainsSubstring("-DTILEBENCH_RTL=ON"));
  CHECK(make_engine({}, {})->read(ENGINE_GEOMETRY) == 0x090808);
}

#endif

}  // namespace
}  // namespace tilebench::engine
