#pragma once

#include "models/engine/job.hpp"
#include "testbench/rtl/case.hpp"

namespace tilebench::engine {

/// The directed cases for this geometry, simplest first, and then random ones, `count` in all.
std::vector<Case> make_cases(const Geometry& geometry, std::uint64_t seed, Index count);

}  // namespace tilebench::engine
