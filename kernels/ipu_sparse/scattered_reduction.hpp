// PopLibs' reduction of the partials of static sparsity. It requests one general reduction per line, and plans each
// independently: because a line has few tiles, it scatters the sum over the chip in pieces of one vector, each with its
// own worker vertex, and then copies the results to their destinations.
#pragma once

#include "kernels/ipu/reduction.hpp"

namespace tilebench::ipu::sparse {

/// True if PopLibs expects scattering lines of so many elements to save more than its extra sync costs.
bool should_scatter(const Config& config, std::span<const Reduction> reductions, DType partials, Index line);

/// Same interface as reduce(). The pieces of one shard are summed on one tile, which gives each tile about the same
/// number of pieces.
void reduce_scattered(ProgramBuilder& builder, const std::string& pass, std::span<const Reduction> reductions,
                      ReductionKind kind, Index line);

}  // namespace tilebench::ipu::sparse
