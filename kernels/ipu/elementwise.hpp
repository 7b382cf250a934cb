// The element-wise steps that follow a product. They run on the tiles that store its result.
#pragma once

#include "kernels/ipu/placement.hpp"

namespace tilebench::ipu {

/// Adds a matrix or a bias to the result, in place. The addend's view is transposed if the result's is.
void write_addend(ProgramBuilder& builder, const TensorPlacement& placement, const DeviceTensor& result,
                  const Operand& addend, const std::string& pass);

/// Returns the updated tensor. It overwrites the old values if they have the gradient's layout, and otherwise uses new
/// buffers.
DeviceTensor write_update(ProgramBuilder& builder, const TensorPlacement& placement, const DeviceTensor& gradient,
                          const ScaledAdd& update);

}  // namespace tilebench::ipu
