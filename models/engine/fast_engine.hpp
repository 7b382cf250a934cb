// The matmul engine of rtl/ in C++. Its requests, values, events and registers equal the RTL's in every cycle, under
// any pattern of grants. Only the control is stepped by the cycle; the arithmetic is done a block at a time.
#pragma once

#include <memory>

#include "models/engine/job.hpp"
#include "models/pulp/accelerator.hpp"

namespace tilebench::engine {

std::unique_ptr<pulp::Accelerator> make_fast_engine(const Geometry& geometry);

}  // namespace tilebench::engine
