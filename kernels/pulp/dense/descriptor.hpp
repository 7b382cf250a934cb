// Serializes a planned step into the descriptor that the tiler reads.
#pragma once

#include "kernels/pulp/dense/step_layout.hpp"

namespace tilebench::pulp {

/// In L1, `digits` is stored directly after the step.
struct Descriptor {
  device::Step step{};
  std::vector<device::StridedDim> digits{};
};

/// Each descriptor links to the next. Throws Infeasible if an operand's padding windows cannot be encoded in 32 bits.
std::vector<Descriptor> describe_steps(const Target& target, std::span<const StepPlan> steps);

device::Strided encode_strides(Address address, const Extents& strides);

}  // namespace tilebench::pulp
