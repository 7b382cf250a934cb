// The concrete data of a case: matrices in memory, the registers of each job, and the expected results.
#pragma once

#include "testbench/rtl/case.hpp"
#include "testbench/rtl/reference.hpp"

namespace tilebench::engine {

struct TestVector {
  explicit TestVector(const Case& test);

  BenchMemory memory;  ///< The memory before the first job. Bytes outside the inputs are random.
  std::vector<EngineJob> jobs;
  std::vector<Expectation> expected;
};

}  // namespace tilebench::engine
