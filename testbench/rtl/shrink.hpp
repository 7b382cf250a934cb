#pragma once

#include <functional>

#include "testbench/rtl/case.hpp"

namespace tilebench::engine {

/// A case that still fails, from which no job, row, column, step or feature can be taken away.
Case shrink(Case test, const std::function<bool(const Case&)>& fails);

}  // namespace tilebench::engine
