#pragma once

#include "kernels/pulp/dense/step_layout.hpp"

namespace tilebench::pulp {

/// For a product that has an update_scale: out = base + scale * step, on all cores. Every tiler program has it.
std::shared_ptr<const TileKernel> make_update_kernel(const Target& target, const TilerStep& product);

}  // namespace tilebench::pulp
